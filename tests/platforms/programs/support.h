/* What the test programs share. A program that finds a fault names its line and exits with 1. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef _WIN32
#include <windows.h>
#include <tlhelp32.h>
#else
#include <dirent.h>
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>
#endif
#include "ace.h"

/* A program that loads the library itself defines this otherwise. */
#ifndef ACE
#define ACE(function) function
#endif

#define EXPECT(got, expected) expect((long long)(got), (expected), __FILE__ ": " #got, __LINE__)
#define OK(call) EXPECT(call, 0)

static inline void expect(long long got, long long expected, const char *what, int line) {
    if (got != expected) {
        fprintf(stderr, "line %d of %s gave %.0f, not %.0f\n", line, what, (double)got, (double)expected);
        fflush(stderr);
        _exit(1);
    }
}

static inline ADSHANDLE connect_here(void) {
    ADSHANDLE connection;
    OK(ACE(AdsSetServerType)(ADS_LOCAL_SERVER));
    OK(ACE(AdsConnect60)(".", ADS_LOCAL_SERVER, NULL, NULL, ADS_DEFAULT, &connection));
    return connection;
}

static inline ADSHANDLE open_table(ADSHANDLE connection, char *name, int type, int options) {
    ADSHANDLE table;
    int locking = type == ADS_ADT ? ADS_PROPRIETARY_LOCKING : ADS_COMPATIBLE_LOCKING;
    OK(ACE(AdsOpenTable)(connection, name, NULL, type, ADS_ANSI, locking, ADS_IGNORERIGHTS, options, &table));
    return table;
}

/* The number in the first column of the first row, 0 without a result, or minus the error code. */
static inline long query(ADSHANDLE connection, char *sql) {
    ADSHANDLE statement, cursor = 0;
    SIGNED32 number = 0;
    UNSIGNED32 code;
    OK(ACE(AdsCreateSQLStatement)(connection, &statement));
    OK(ACE(AdsStmtSetTableType)(statement, ADS_CDX));
    code = ACE(AdsExecuteSQLDirect)(statement, sql, &cursor);
    if (code == 0 && cursor)
        code = ACE(AdsGetLong)(cursor, ADSFIELD(1), &number);
    OK(ACE(AdsCloseSQLStatement)(statement));
    return code ? -(long)code : number;
}

/* Enough rows for a scan on several threads. N is a row's number modulo 10. */
#define BIG_ROWS 120000

static inline void write_big_table(void) {
    unsigned char header[65] = {3, 100, 1, 1, BIG_ROWS & 255, BIG_ROWS >> 8 & 255, BIG_ROWS >> 16, 0, 65, 0, 9};
    FILE *file = fopen("big.dbf", "wb");
    header[32] = header[43] = 'N';
    header[48] = 8;
    header[64] = '\r';
    fwrite(header, 1, sizeof header, file);
    for (int row = 0; row < BIG_ROWS; row++)
        fprintf(file, "%9d", row % 10);
    fclose(file);
}

static inline void scan_big_table(ADSHANDLE connection) {
    EXPECT(query(connection, "SELECT COUNT(*) FROM big WHERE N = 3"), BIG_ROWS / 10);
}

#ifdef _WIN32
typedef HANDLE Thread;
static inline DWORD WINAPI run_thread(void *work) { ((void (*)(void))work)(); return 0; }
static inline Thread start_thread(void (*work)(void)) { return CreateThread(NULL, 0, run_thread, work, 0, NULL); }
static inline void join_thread(Thread thread) { WaitForSingleObject(thread, INFINITE); }
static inline void pause_ms(int milliseconds) { Sleep(milliseconds); }

static inline int thread_count(void) {
    HANDLE list = CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0);
    THREADENTRY32 thread = {sizeof thread};
    int count = 0;
    for (BOOL found = Thread32First(list, &thread); found; found = Thread32Next(list, &thread))
        count += thread.th32OwnerProcessID == GetCurrentProcessId();
    CloseHandle(list);
    return count;
}
#else
typedef pthread_t Thread;
static inline void *run_thread(void *work) { ((void (*)(void))work)(); return NULL; }
static inline Thread start_thread(void (*work)(void)) { Thread thread; OK(pthread_create(&thread, NULL, run_thread, work)); return thread; }
static inline void join_thread(Thread thread) { OK(pthread_join(thread, NULL)); }
static inline void pause_ms(int milliseconds) { usleep(1000 * milliseconds); }

static inline int thread_count(void) {
    DIR *tasks = opendir("/proc/self/task");
    int count = -2;
    while (readdir(tasks))
        count++;
    closedir(tasks);
    return count;
}
#endif
