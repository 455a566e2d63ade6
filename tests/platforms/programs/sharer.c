/* One of two processes on the same live table. The arguments are its side, 0 or 1, and the table's type. */
#include "support.h"

#define ROWS 60

static int side, type;
static ADSHANDLE table, order;

/* Waits until the other side has come as far. */
static void meet(void) {
    static int meetings;
    char own[32], other[32];
    sprintf(own, "met-%d-%d", ++meetings, side);
    sprintf(other, "met-%d-%d", meetings, !side);
    fclose(fopen(own, "w"));
    for (int waits = 0; GetFileAttributesA(other) == INVALID_FILE_ATTRIBUTES; waits++) {
        EXPECT(waits < 30000, 1);
        pause_ms(2);
    }
}

static void add(int key) {
    char text[16];
    OK(AdsAppendRecord(table));
    OK(AdsSetString(table, "KEY", text, sprintf(text, "%06d", key)));
    OK(AdsSetString(table, "NOTE", text, 6));
    OK(AdsWriteRecord(table));
    AdsUnlockRecord(table, 0);
}

static int seek(int key) {
    char text[16];
    UNSIGNED16 found;
    OK(AdsSeek(order, text, sprintf(text, "%06d", key), ADS_STRINGKEY, ADS_HARDSEEK, &found));
    return found;
}

static int number_in(char *field) {
    char text[64];
    UNSIGNED32 length = sizeof text;
    OK(AdsGetString(table, field, text, &length, ADS_NONE));
    return atoi(text);
}

static void locks_are_seen(int holder) {
    if (side == holder)
        OK(AdsLockRecord(table, 1));
    meet();
    if (side != holder) {
        EXPECT(AdsLockRecord(table, 1), AE_LOCK_FAILED);
        EXPECT(AdsLockTable(table), AE_LOCK_FAILED);
        OK(AdsLockRecord(table, 2));
        OK(AdsUnlockRecord(table, 2));
    }
    meet();
    if (side == holder) {
        OK(AdsUnlockRecord(table, 1));
        OK(AdsLockTable(table));
    }
    meet();
    if (side != holder) {
        EXPECT(AdsLockRecord(table, 2), AE_LOCK_FAILED);
        /* The vendor's engine miscounts an ADT's rows after a refused append. */
        if (type != ADS_ADT)
            EXPECT(AdsAppendRecord(table) != 0, 1);
    }
    meet();
    if (side == holder)
        OK(AdsUnlockTable(table));
    meet();
}

/* Each side appends keys, and moves each second one up by 5000. */
static void both_write(void) {
    char text[16];
    UNSIGNED32 count;
    for (int key = 10 + side; key < 10 + 2 * ROWS; key += 2) {
        add(key);
        if (key & 2) {
            OK(AdsSetString(table, "KEY", text, sprintf(text, "%06d", key + 5000)));
            OK(AdsWriteRecord(table));
        }
    }
    meet();
    for (int key = 10; key < 10 + 2 * ROWS; key++) {
        int moved = key & 2 ? key + 5000 : key;
        EXPECT(seek(key), moved == key);
        EXPECT(seek(moved), 1);
        EXPECT(number_in("KEY"), moved);
        EXPECT(number_in("NOTE"), key);
    }
    OK(AdsGetKeyCount(order, ADS_IGNOREFILTERS, &count));
    EXPECT(count, 2 + 2 * ROWS);
    OK(AdsGetRecordCount(table, ADS_IGNOREFILTERS | ADS_REFRESHCOUNT, &count));
    EXPECT(count, 2 + 2 * ROWS);
}

int main(int count, char **arguments) {
    ADSHANDLE other, connection = connect_here();
    UNSIGNED16 one = 1;
    side = atoi(arguments[1]);
    type = atoi(arguments[2]);
    char *index_file = type == ADS_NTX ? "live.ntx" : NULL;
    if (side == 0) {
        OK(AdsCreateTable(connection, "live", NULL, type, ADS_ANSI, 1, 1, 0, "KEY,C,40;NOTE,Memo", &table));
        add(1);
        add(2);
        OK(AdsCloseTable(table));
    }
    meet();
    /* Without an index a DBF has other lock bytes. */
    table = open_table(connection, "live", type, ADS_SHARED);
    meet();
    locks_are_seen(0);
    locks_are_seen(1);
    OK(AdsCloseTable(table));
    meet();
    if (side == 0) {
        table = open_table(connection, "live", type, ADS_EXCLUSIVE);
        OK(AdsCreateIndex61(table, index_file, "KEY", "KEY", NULL, NULL, index_file ? 0 : ADS_COMPOUND, 0, &order));
    }
    meet();
    if (side == 1)
        EXPECT(AdsOpenTable(connection, "live", NULL, type, ADS_ANSI, 1, 1, ADS_SHARED, &other), 7008);
    meet();
    if (side == 0)
        OK(AdsCloseTable(table));
    meet();
    table = open_table(connection, "live", type, ADS_SHARED);
    OK(index_file ? AdsOpenIndex(table, index_file, &order, &one) : AdsGetIndexHandle(table, "KEY", &order));
    meet();
    locks_are_seen(0);
    locks_are_seen(1);
    both_write();
    return AdsDisconnect(connection);
}
