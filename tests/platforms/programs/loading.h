/* In place of support.h, for a program that loads the library at run time. */
#ifdef _WIN32
#define LOAD(name) LoadLibraryA(name)
#define UNLOAD(module) !FreeLibrary(module)
#define ACE(function) ((__typeof__(function) *)(void *)GetProcAddress(library, #function))
#else
#define LOAD(name) dlopen(name, RTLD_NOW)
#define UNLOAD(module) dlclose(module)
#define ACE(function) ((__typeof__(function) *)dlsym(library, #function))
#endif

static void *library;

#include "support.h"
