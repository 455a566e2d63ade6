/* A library that works while it is loaded and at process exit, as the units of a Delphi DLL do. */
#ifdef LOADS_LATE
#include "loading.h"
#else
#include "support.h"
#endif

static ADSHANDLE connection;

static void at_load(void) {
#ifdef LOADS_LATE
    EXPECT((library = LOAD(LIBRARY)) != NULL, 1);
#endif
    write_big_table();
    connection = connect_here();
    scan_big_table(connection);
}

static void at_exit(void) {
    UNSIGNED8 text[ADS_MAX_ERROR_LEN + 1];
    UNSIGNED16 length = sizeof text;
    UNSIGNED32 code;
    ADSHANDLE table;
    scan_big_table(connection);
    EXPECT(query(connection, "DECLARE n INTEGER; TRY RAISE e(1, 'x'); CATCH ALL n = 5; END; SELECT n FROM system.iota"), 5);
    EXPECT(ACE(AdsOpenTable)(connection, "absent", NULL, ADS_CDX, ADS_ANSI, 1, 1, 0, &table) != 0, 1);
    OK(ACE(AdsGetLastError)(&code, text, &length));
    EXPECT(strstr(text, "absent") != NULL, 1);
    OK(ACE(AdsDisconnect)(connection));
    fclose(fopen("finished", "w"));
}

#ifdef _WIN32
BOOL WINAPI DllMain(HINSTANCE self, DWORD reason, void *reserved) {
    if (reason == DLL_PROCESS_ATTACH)
        at_load();
    if (reason == DLL_PROCESS_DETACH)
        at_exit();
    return TRUE;
}
#else
__attribute__((constructor)) static void construct(void) { at_load(); }
__attribute__((destructor)) static void destruct(void) { at_exit(); }
#endif
