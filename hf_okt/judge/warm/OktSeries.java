// Runs tests in one JVM, each with the program's classes loaded anew. An Error ends the series.
import java.io.*;

public class OktSeries extends ClassLoader {
    public static void main(String[] unused) throws Throwable {
        DataInputStream in = new DataInputStream(System.in);
        DataOutputStream out = new DataOutputStream(new BufferedOutputStream(new FileOutputStream(FileDescriptor.out)));
        for (int left = in.readInt(); left > 0; left--) {
            String argument = new String(in.readNBytes(in.readInt()), "UTF-8");
            String[] arguments = argument.isEmpty() ? new String[0] : new String[] {argument};
            ByteArrayOutputStream output = new ByteArrayOutputStream(), errors = new ByteArrayOutputStream();
            System.setIn(new BufferedInputStream(new ByteArrayInputStream(in.readNBytes(in.readInt()))));
            System.setOut(new PrintStream(output, true, "UTF-8"));
            System.setErr(new PrintStream(errors, true, "UTF-8"));
            out.writeInt(run(arguments));
            for (ByteArrayOutputStream stream : new ByteArrayOutputStream[] {output, errors}) {
                out.writeInt(stream.size());
                stream.writeTo(out);
            }
            out.flush();
        }
    }

    static int run(String[] arguments) throws Throwable {
        try {
            new OktSeries().loadClass("OktLauncher").getMethod("main", String[].class).invoke(null, (Object) arguments);
            return 0;
        } catch (java.lang.reflect.InvocationTargetException thrown) {
            if (thrown.getCause() instanceof Error) throw thrown.getCause();
            System.err.print("Exception in thread \"main\" ");
            thrown.getCause().printStackTrace();
            return 1;
        }
    }

    @Override
    protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        Class<?> loaded = findLoadedClass(name);
        if (loaded != null) return loaded;
        File file = new File(name.replace('.', '/').concat(".class"));
        if (!file.isFile()) return Class.forName(name, false, null);
        try (InputStream stream = new FileInputStream(file)) {
            byte[] bytes = stream.readAllBytes();
            return defineClass(name, bytes, 0, bytes.length);
        } catch (IOException error) {
            throw new IOError(error);
        }
    }
}
