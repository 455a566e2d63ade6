/* Prints the library's version resource, as an installer reads it. */
#include "support.h"

int main(void) {
    static char resource[8192];
    VS_FIXEDFILEINFO *fixed;
    char *text;
    UINT size;
    EXPECT(GetFileVersionInfoA(LIBRARY, 0, sizeof resource, resource), TRUE);
    EXPECT(VerQueryValueA(resource, "\\", (void **)&fixed, &size), TRUE);
    printf("%08lx%08lx %08lx%08lx %lu\n", fixed->dwFileVersionMS, fixed->dwFileVersionLS, fixed->dwProductVersionMS,
           fixed->dwProductVersionLS, fixed->dwFileType);
    EXPECT(VerQueryValueA(resource, "\\StringFileInfo\\040904B0\\FileVersion", (void **)&text, &size), TRUE);
    puts(text);
    EXPECT(VerQueryValueA(resource, "\\StringFileInfo\\040904B0\\ProductName", (void **)&text, &size), TRUE);
    puts(text);
    return 0;
}
