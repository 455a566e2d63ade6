/* A program to trace: traced DATA_FOLDER ROWS [crash]. It knows one password, "Sesame42". */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ace.h"

#define TEXT (UNSIGNED8 *)
#define OK(call) do { UNSIGNED32 code = (call); if (code) { printf("%s: %u\n", #call, code); exit(1); } } while (0)

static char *folder;

static UNSIGNED8 *path(char *buffer, const char *format) {
    sprintf(buffer, format, folder);
    return TEXT buffer;
}

static UNSIGNED32 WINAPI progress(UNSIGNED16 percent) { return percent > 100; }

static void *walk(void *connection) {
    char name[999], text[40];
    ADSHANDLE table;
    UNSIGNED16 is_at_end = 0;
    OK(AdsOpenTable((ADSHANDLE)connection, path(name, "%s/made.dbf"), NULL, ADS_CDX, ADS_ANSI, 0, ADS_IGNORERIGHTS, ADS_SHARED, &table));
    while (!is_at_end) {
        UNSIGNED32 length = sizeof text;
        OK(AdsGetField(table, ADSFIELD(1), TEXT text, &length, ADS_TRIM));
        OK(AdsSkip(table, 1));
        OK(AdsAtEOF(table, &is_at_end));
    }
    OK(AdsCloseTable(table));
    return NULL;
}

static void tables(int rows) {
    char name[999], text[999], bookmark[64];
    ADSHANDLE connection, table, index, indexes[4], statement, cursor, mark;
    UNSIGNED16 found, size = 4;
    UNSIGNED32 length = sizeof bookmark;
    double amount;
    pthread_t threads[4];
    OK(AdsConnect60(TEXT folder, ADS_LOCAL_SERVER, NULL, NULL, 0, &connection));
    OK(AdsRegisterProgressCallback(progress));
    OK(AdsCreateTable(connection, path(name, "%s/made.dbf"), NULL, ADS_CDX, ADS_ANSI, 0, ADS_IGNORERIGHTS, 0, TEXT "NAME,C,12;AMOUNT,N,9,2;PWD,C,12", &table));
    OK(AdsCreateIndex(table, NULL, TEXT "NAME", TEXT "NAME", NULL, NULL, ADS_COMPOUND, &index));
    for (int row = 0; row < rows; row++) {
        OK(AdsAppendRecord(table));
        OK(AdsSetString(table, TEXT "NAME", TEXT text, sprintf(text, "\"n\xe9\\%d", row)));
        OK(AdsSetDouble(table, TEXT "AMOUNT", row / 4.0));
    }
    OK(AdsSetString(table, ADSFIELD(3), TEXT "Sesame42", 8));
    OK(AdsGetAllIndexes(table, indexes, &size));
    OK(AdsSeek(indexes[0], TEXT "\"n\xe9\\1", 5, ADS_STRINGKEY, ADS_HARDSEEK, &found));
    OK(AdsGetBookmark60(table, TEXT bookmark, &length));
    OK(AdsGetBookmark(table, &mark));
    OK(AdsGotoBottom(table));
    OK(AdsGotoBookmark60(table, memcpy(text, bookmark, length)));
    OK(AdsGotoBookmark(table, mark));
    OK(AdsGetDouble(table, TEXT "AMOUNT", &amount));
    size = 2;
    AdsGetFieldName(table, 1, TEXT text, &size);
    OK(AdsCloseTable(table));
    for (int nth = 0; nth < 4; nth++) pthread_create(&threads[nth], NULL, walk, (void *)connection);
    for (int nth = 0; nth < 4; nth++) pthread_join(threads[nth], NULL);

    OK(AdsCreateSQLStatement(connection, &statement));
    OK(AdsStmtSetTableType(statement, ADS_CDX));
    OK(AdsExecuteSQLDirect(statement, path(name, "DELETE FROM \"%s/orders.dbf\""), &cursor));
    AdsExecuteSQLDirect(statement, TEXT "SELECT nope FROM orders", &cursor);
    size = sizeof text;
    OK(AdsGetLastError(&length, TEXT text, &size));
    OK(AdsCheckExistence(connection, path(name, "%s/../outside.dbf"), &found));
}

static void passwords(void) {
    char name[999], text[99];
    ADSHANDLE admin, user, statement;
    UNSIGNED32 length = sizeof text;
    OK(AdsDDCreate(path(name, "%s/site.add"), 0, NULL, &admin));
    OK(AdsCreateSQLStatement(admin, &statement));
    OK(AdsExecuteSQLDirect(statement, TEXT "EXECUTE PROCEDURE sp_CreateUser('ann', 'Sesame42', '')", NULL));
    OK(AdsPrepareSQL(statement, TEXT "EXECUTE PROCEDURE sp_CreateUser('bob', :p, '')"));
    OK(AdsSetString(statement, TEXT "p", TEXT "Sesame42", 8));
    OK(AdsExecuteSQL(statement, NULL));
    OK(AdsDDSetUserProperty(admin, TEXT "bob", ADS_DD_USER_PASSWORD, "Sesame42", 9));
    OK(AdsDDCreateUser(admin, NULL, TEXT "cy", TEXT "Sesame42", NULL));
    OK(AdsConnect101(path(name, "Data Source=%s/site.add; User ID=ann; Password = 'Sesame42' ;ServerType=local"), NULL, &user));
    OK(AdsGetConnectionProperty(user, ADS_CONNECTIONPROP_PASSWORD, text, &length));
}

int main(int count, char **arguments) {
    folder = arguments[1];
    OK(AdsSetServerType(ADS_LOCAL_SERVER));
    if (fork() == 0) _exit(AdsSetDecimals(3));
    wait(NULL);
    tables(atoi(arguments[2]));
    passwords();
    OK(AdsSetEpoch(1950));
    if (count > 3) abort();
    return 0;
}
