// Compiles one program after another, since javac needs a second to start and a twentieth of that for a program.
import java.io.*;
import java.nio.file.*;
import java.util.*;
import java.util.stream.*;

public class OktCompiler {
    static final Path FOLDER = Paths.get(".");

    public static void main(String[] unused) throws IOException {
        DataInputStream in = new DataInputStream(new BufferedInputStream(new FileInputStream(FileDescriptor.in)));
        DataOutputStream out = new DataOutputStream(new BufferedOutputStream(new FileOutputStream(FileDescriptor.in)));
        out.write(0);
        out.flush();
        while (true) {
            String[] arguments = new String(read(in), "UTF-8").split("\n");
            for (Path path : contents()) Files.delete(path);
            for (int left = in.readInt(); left > 0; left--) Files.write(Paths.get(new String(read(in), "UTF-8")), read(in));

            ByteArrayOutputStream messages = new ByteArrayOutputStream();
            out.writeInt(javax.tools.ToolProvider.getSystemJavaCompiler().run(null, messages, messages, arguments));
            write(out, messages.toByteArray());
            List<Path> files = contents();
            files.removeIf(Files::isDirectory);
            out.writeInt(files.size());
            for (Path file : files) {
                write(out, FOLDER.relativize(file).toString().getBytes("UTF-8"));
                write(out, Files.readAllBytes(file));
            }
            out.flush();
        }
    }

    /** Each folder comes after what it holds. */
    static List<Path> contents() throws IOException {
        try (Stream<Path> paths = Files.walk(FOLDER)) {
            return paths.skip(1).sorted(Comparator.reverseOrder()).collect(Collectors.toCollection(ArrayList::new));
        }
    }

    static byte[] read(DataInputStream in) throws IOException {
        return in.readNBytes(in.readInt());
    }

    static void write(DataOutputStream out, byte[] bytes) throws IOException {
        out.writeInt(bytes.length);
        out.write(bytes);
    }
}
