/* ace.h: the C interface of Apace. Generated from spec/ by abi-gen: do not edit. */
#ifndef __ACE_INCLUDED__
#define __ACE_INCLUDED__

#include <stddef.h>

#ifdef _WIN32
#define ENTRYPOINT __stdcall
#define ADS_PATH_DELIMITER '\\'
typedef unsigned long UNSIGNED32;
typedef long SIGNED32;
typedef wchar_t WCHAR;
#else
#define ENTRYPOINT
#define ADS_PATH_DELIMITER '/'
#ifndef WINAPI
#define WINAPI
#endif
typedef unsigned int UNSIGNED32;
typedef int SIGNED32;
/* UTF-16, so not wchar_t. */
#ifndef WCHAR
typedef unsigned short WCHAR;
#endif
#endif

typedef unsigned char UNSIGNED8;
typedef char SIGNED8;
typedef unsigned short UNSIGNED16;
typedef short SIGNED16;
typedef unsigned long long UNSIGNED64;
typedef long long SIGNED64;
typedef double DOUBLE;
#ifndef VOID
#define VOID void
#endif

#if defined(_WIN64) || defined(__LP64__)
typedef UNSIGNED64 ADSHANDLE;
#else
typedef UNSIGNED32 ADSHANDLE;
#endif

/* A field's number, from 1, where a function takes a field's name. */
#define ADSFIELD(number) ((UNSIGNED8 *)(size_t)(number))
