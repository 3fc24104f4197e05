# Writes OUTPUT, a CUDA file that holds the bytes of OBJECT between NAME_begin and NAME_end.
string(REPLACE "\\" "\\\\\\\\" path "${OBJECT}")
string(REPLACE "\"" "\\\\\\\"" path "${path}")
file(SHA256 "${OBJECT}" contents)
file(WRITE "${OUTPUT}" "#ifndef __CUDA_ARCH__
// The hash makes compiler caches see a new object.
asm(\"# ${contents}\\n\"
    \".pushsection .rodata\\n\"
    \".globl ${NAME}_begin, ${NAME}_end\\n\"
    \".hidden ${NAME}_begin, ${NAME}_end\\n\"
    \"${NAME}_begin:\\n\"
    \".incbin \\\"${path}\\\"\\n\"
    \"${NAME}_end:\\n\"
    \".popsection\\n\");
#endif
")
