/* Runs a query on a folder of DBF tables, and prints the result with tabs between the columns. */
#include <stdio.h>
#include <stdlib.h>

#include "ace.h"

static void check(UNSIGNED32 code) {
    UNSIGNED8 text[ADS_MAX_ERROR_LEN + 1] = "";
    UNSIGNED16 length = ADS_MAX_ERROR_LEN;
    if (code == AE_SUCCESS)
        return;
    AdsGetLastError(&code, text, &length);
    fprintf(stderr, "%s\n", (char *)text);
    exit(1);
}

static void print_rows(ADSHANDLE cursor) {
    static UNSIGNED8 text[65535];
    UNSIGNED16 fields, field, is_at_end;
    check(AdsGetNumFields(cursor, &fields));
    for (field = 1; field <= fields; field++) {
        UNSIGNED16 length = sizeof text;
        check(AdsGetFieldName(cursor, field, text, &length));
        printf("%s%c", (char *)text, field < fields ? '\t' : '\n');
    }
    for (check(AdsAtEOF(cursor, &is_at_end)); !is_at_end; check(AdsAtEOF(cursor, &is_at_end))) {
        for (field = 1; field <= fields; field++) {
            UNSIGNED32 length = sizeof text;
            check(AdsGetField(cursor, ADSFIELD(field), text, &length, ADS_TRIM));
            printf("%s%c", (char *)text, field < fields ? '\t' : '\n');
        }
        check(AdsSkip(cursor, 1));
    }
}

int main(int count, char **arguments) {
    ADSHANDLE connection, statement, cursor;
    if (count != 3) {
        fprintf(stderr, "usage: query FOLDER SQL\n");
        return 2;
    }
    check(AdsConnect60((UNSIGNED8 *)arguments[1], ADS_LOCAL_SERVER, NULL, NULL, ADS_DEFAULT, &connection));
    check(AdsCreateSQLStatement(connection, &statement));
    check(AdsStmtSetTableType(statement, ADS_CDX));
    check(AdsExecuteSQLDirect(statement, (UNSIGNED8 *)arguments[2], &cursor));
    if (cursor)
        print_rows(cursor);
    check(AdsDisconnect(connection));
    return 0;
}
