/* Calls each ordinal among the arguments with zeros, and prints how many bytes it took off the stack. */
#include "loading.h"

int popped_by(void *function);
__asm__(".globl _popped_by; _popped_by:"
        "push %ebp; mov %esp, %ebp;"
        "mov $32, %ecx; 1: push $0; loop 1b;"
        "call *8(%ebp);"
        "lea 128(%esp), %eax; sub %ebp, %eax;"
        "leave; ret");

int main(int count, char **arguments) {
    EXPECT((library = LOAD(LIBRARY)) != NULL, 1);
    for (int nth = 1; nth < count; nth++) {
        /* Clears the last error, which AdsShowError would put in a message box. */
        OK(ACE(AdsSetDecimals)(2));
        printf("%d\n", popped_by(GetProcAddress(library, MAKEINTRESOURCEA(atoi(arguments[nth])))));
    }
    return 0;
}
