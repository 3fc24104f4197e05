# Writes OUTPUT, a C++ file that holds the bytes of OBJECT between NAME_begin and NAME_end.
string(REPLACE "\\" "\\\\" path "${OBJECT}")
string(REPLACE "\"" "\\\"" path "${path}")
file(SHA256 "${OBJECT}" contents)
file(WRITE "${OUTPUT}" "// The hash makes compiler caches see a new object: ${contents}
static const char hash[] __attribute__((used)) = \"${contents}\";
asm(R\"constmem(
  .pushsection .rodata
  .globl ${NAME}_begin, ${NAME}_end
  .hidden ${NAME}_begin, ${NAME}_end
  .balign 16
${NAME}_begin:
  .incbin \"${path}\"
${NAME}_end:
  .popsection
)constmem\");
")
