# The judge's languages. docs/judge.md explains the keys. A file's content is a Jinja template.

c:
  files:
    prog.c: "{{ code }}"
    allocation.c: "{% include 'allocation.c.jinja' %}"
  compile: [gcc, -pipe, -o, prog, prog.c, allocation.c, -lm, "-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc"]
  run: [./prog]
  out_of_memory: "^hf_okt: out of memory$"
  diagnostic: &gcc_diagnostic
    '(?:^(?:prog\.\w+:(?P<line>\d+):\d+|\S+): (?:fatal )?error: |: (?=undefined reference|multiple definition))(?P<message>.*)'
  libraries: &c_libraries [/usr/include, /usr/local/include, /usr/lib*/libc.so.6, /usr/lib/*-linux-*/libc.so.6]
  function:
    files:
      prog.c: "{% include 'call.c.jinja' %}"
      allocation.c: "{% include 'allocation.c.jinja' %}"

# C90 with every warning an error, as in C-Pack's course.
c90:
  extends: c
  compile: [gcc, -Wall, -Wextra, -Werror, -ansi, -pedantic, -pipe, -o, prog, prog.c, allocation.c, -lm,
            "-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc"]
  function: null

c++:
  files:
    prog.cpp: "{{ code }}"
  compile: [g++, -std=gnu++17, -pipe, -o, prog, prog.cpp]
  run: [./prog]
  out_of_memory: "instance of 'std::bad_alloc'"
  diagnostic: *gcc_diagnostic
  exception: "^terminate called after throwing an instance of '(?P<type>.*)'(?:\\n  what\\(\\): +(?P<message>.*))?"
  libraries: *c_libraries
  function:
    files:
      prog.cpp: "{% include 'call.cpp.jinja' %}"

cpp:
  extends: c++

python:
  files:
    solution.py: "{{ code }}"
  compile: [python3, -I, -S, -c, "compile(open('solution.py', 'rb').read(), 'solution.py', 'exec')"]
  run: [python3, -B, solution.py]
  # The order of a set must not change from run to run, and each thread of NumPy's would count as a process.
  environment: {PYTHONHASHSEED: "0", OMP_NUM_THREADS: "1"}
  reserved_mb: 32
  out_of_memory: "^MemoryError\\b"
  with_prelude: "{% include 'prelude.py.jinja' %}"
  diagnostic: &traceback
    '^Traceback .*\n(?:  File "(?:.*/)?solution\.py", line (?P<line>\d+).*\n| .*\n)*+(?P<type>[\w.<>]+)(?:: (?P<message>.*))?'
  exception: *traceback
  libraries: [/usr/lib*/python3*/*-packages, /usr/local/lib*/python3*/*-packages]
  function:
    files:
      solution.py: "{{ code }}"
      call.py: "{% include 'call.py.jinja' %}"
      calls.txt: "{% for input in inputs %}solution.{{ function }}({{ input }}\n){{ mark }}{% endfor %}"
    run: [python3, -B, call.py]

java:
  name_pattern: "\\bpublic\\s+(?:(?:final|abstract|sealed)\\s+)*(?:class|enum|record|interface)\\s+(\\w+)"
  files:
    "{name}.java": "{{ code }}"
    OktLauncher.java: "{% include 'launcher.java.jinja' %}"
  compile: [javac, -J-Xmx256m, -J-XX:+UseSerialGC, -J-XX:TieredStopAtLevel=1, -J-XX:-UsePerfData,
                   -J-XX:CompressedClassSpaceSize=64m, -encoding, UTF-8, "-proc:none", -d, .,
                   "{name}.java", OktLauncher.java]
  run: [java, "-Xmx{memory_mb}m", -Xss8m, -XX:+UseSerialGC, -XX:TieredStopAtLevel=1, -XX:-UsePerfData,
        -XX:CompressedClassSpaceSize=64m, -cp, ., OktLauncher]
  environment: {MALLOC_ARENA_MAX: "1"}
  mounts: [/etc/java*, /etc/crypto-policies]
  reserved_mb: 768
  out_of_memory: "java\\.lang\\.OutOfMemoryError: (?!unable to create)"
  with_prelude: "{% include 'prelude.java.jinja' %}"
  diagnostic: '^(?:(?!OktLauncher)\w+\.java:(?P<line>\d+): |\S+ )?error: (?P<message>.*(?=\n.*\n *\^\n  symbol: +(?P<detail>.*)|))'
  exception:
    '^Exception in thread "main" (?P<type>[\w.$]+)(?:: (?P<message>.*))?(?:(?:\n.*){0,100}?\n\tat (?!OktLauncher)[\w.$<>]+\(\w+\.java:(?P<line>\d+)\))?'
  function:
    name_pattern: null
    files:
      Main.java: "{% include 'method.java.jinja' %}"
      OktLauncher.java: "{% include 'call.java.jinja' %}"

javascript:
  files:
    solution.js: "{{ code }}"
  compile: [node, --check, solution.js]
  run: [node, "--max-old-space-size={memory_mb}", solution.js]
  environment: {MALLOC_ARENA_MAX: "1"}
  reserved_mb: 1024
  out_of_memory: "JavaScript heap out of memory|Fatal (?:process|javascript) (?:OOM|out of memory)|allocation failed$"
  diagnostic: '\A.*solution\.js:(?P<line>\d+)\n(?:.*\n)+?\n(?P<type>\w+): (?P<message>.*)'
  exception:
    '^(?P<type>\w*Error)(?: \[\w+\])?(?:: (?P<message>.*))?$(?:(?:\n.*){0,100}?\n +at (?!eval ).*solution\.js:(?P<line>\d+))?'
  function:
    files:
      solution.js: "{% include 'call.js.jinja' %}"
