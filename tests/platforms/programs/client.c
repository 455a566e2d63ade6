/* An ordinary program: it makes a table, fills it, and prints it in the order of an index. */
#include "support.h"

int main(void) {
    char *names[] = {"Grace", "Ada", "Linus"};
    ADSHANDLE table, index, connection = connect_here();
    UNSIGNED16 is_at_end;
    OK(AdsCreateTable(connection, "staff.dbf", NULL, ADS_CDX, ADS_ANSI, 1, 1, 0, "NAME,C,8;PAY,N,8,2", &table));
    OK(AdsCreateIndex61(table, NULL, "NAME", "NAME", NULL, NULL, ADS_COMPOUND, 0, &index));
    for (int nth = 0; nth < 3; nth++) {
        OK(AdsAppendRecord(table));
        OK(AdsSetString(table, "NAME", names[nth], strlen(names[nth])));
        OK(AdsSetDouble(table, "PAY", 10.25 * (nth + 1)));
    }
    OK(AdsGotoTop(index));
    while (AdsAtEOF(table, &is_at_end) == 0 && !is_at_end) {
        UNSIGNED8 name[9];
        UNSIGNED32 length = sizeof name;
        DOUBLE pay;
        OK(AdsGetString(table, "NAME", name, &length, ADS_TRIM));
        OK(AdsGetDouble(table, "PAY", &pay));
        printf("%s %.2f\n", name, pay);
        OK(AdsSkip(index, 1));
    }
    OK(AdsCloseTable(table));
    printf("%ld\n", query(connection, "SELECT COUNT(*) FROM staff WHERE PAY > 15"));
    return AdsDisconnect(connection);
}
