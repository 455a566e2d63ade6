/* Exits with unwritten records while another thread scans. With an argument, checks that they were written. */
#include "support.h"

static volatile int scans;

static void scan_for_ever(void) {
    ADSHANDLE connection = connect_here();
    for (;; scans++)
        query(connection, "SELECT COUNT(*) FROM big WHERE SQRT(N) > 2");
}

static void exit_with_changes(ADSHANDLE connection) {
    OK(query(connection, "CREATE TABLE changed (N INTEGER); CREATE INDEX N ON changed (N); INSERT INTO changed VALUES (1)"));
    OK(query(connection, "CREATE TABLE appended (N INTEGER); CREATE INDEX N ON appended (N)"));
    OK(AdsCloseCachedTables(connection));
    OK(AdsSetLong(open_table(connection, "changed.dbf", ADS_CDX, ADS_SHARED), "N", 7));
    ADSHANDLE appended = open_table(connection, "appended.dbf", ADS_CDX, ADS_EXCLUSIVE);
    OK(AdsAppendRecord(appended));
    OK(AdsSetLong(appended, "N", 7));
    write_big_table();
    start_thread(scan_for_ever);
    while (scans == 0)
        pause_ms(1);
    exit(0);
}

static void check(ADSHANDLE connection, char *name) {
    ADSHANDLE index, table = open_table(connection, name, ADS_CDX, ADS_EXCLUSIVE);
    UNSIGNED16 found;
    SIGNED32 number;
    DOUBLE key = 7;
    OK(AdsGetIndexHandle(table, "N", &index));
    OK(AdsSeek(index, (UNSIGNED8 *)&key, sizeof key, ADS_DOUBLEKEY, ADS_HARDSEEK, &found));
    EXPECT(found, 1);
    OK(AdsGetLong(table, "N", &number));
    EXPECT(number, 7);
}

int main(int count, char **arguments) {
    ADSHANDLE connection = connect_here();
    if (count == 1)
        exit_with_changes(connection);
    check(connection, "changed.dbf");
    check(connection, "appended.dbf");
    return 0;
}
