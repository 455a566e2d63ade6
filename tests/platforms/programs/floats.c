/* A caller with Delphi's floating-point words: invalid operations, division by zero and overflow all trap. */
#include "support.h"

#define DELPHI 0x19001332
#define SINGLE_PRECISION_ROUNDING_DOWN 0x3F80043F

/* MXCSR without its flags, then the x87 word without its reserved bit. */
static unsigned words(void) {
    unsigned mxcsr;
    unsigned short x87;
    __asm__ volatile("stmxcsr %0; fnstcw %1" : "=m"(mxcsr), "=m"(x87));
    return (mxcsr & ~0x3F) << 16 | (x87 & ~0x40);
}

static void set_words(unsigned both) {
    unsigned mxcsr = both >> 16;
    unsigned short x87 = both;
    __asm__ volatile("fnclex; ldmxcsr %0; fldcw %1" : : "m"(mxcsr), "m"(x87));
}

static unsigned callers;
static int callbacks;

static UNSIGNED32 ENTRYPOINT progress(UNSIGNED16 percent) {
    UNSIGNED16 decimals;
    EXPECT(words(), callers);
    OK(AdsGetDecimals(&decimals));
    EXPECT(words(), callers);
    callbacks++;
    /* The rest of the call must survive this too. */
    set_words(DELPHI);
    return 0;
}

static void work_with(unsigned both, ADSHANDLE connection) {
    ADSHANDLE table, index;
    SIGNED32 number;
    set_words(callers = both);
    EXPECT(query(connection, "SELECT COUNT(*) FROM big WHERE SQRT(N) > 2.5"), BIG_ROWS / 10 * 3);
    EXPECT(query(connection, "SELECT CAST(POWER(3, 19) AS SQL_INTEGER) FROM system.iota"), 1162261467);
    query(connection, "SELECT COUNT(*) FROM big WHERE POWER(10, N * 100) > EXP(N * 1000)");
    query(connection, "SELECT SQRT(-1), LOG(0), 1e308 * 1e308 FROM system.iota");
    OK(AdsCreateTable(connection, "huge.dbf", NULL, ADS_VFP, ADS_ANSI, 1, 1, 0, "D,Double,2", &table));
    OK(AdsAppendRecord(table));
    OK(AdsSetDouble(table, "D", 1e300));
    OK(AdsWriteRecord(table));
    AdsGetLong(table, "D", &number);
    callbacks = 0;
    OK(AdsRegisterProgressCallback(progress));
    AdsCreateIndex61(table, "huge.cdx", "D", "D*D/0", NULL, NULL, ADS_COMPOUND, 0, &index);
    OK(AdsCreateIndex61(table, "huge.cdx", "E", "D", NULL, NULL, ADS_COMPOUND, 0, &index));
    OK(AdsClearProgressCallback());
    OK(AdsCloseTable(table));
    EXPECT(callbacks > 0, 1);
    /* A flag left raised would trap here. */
    __asm__ volatile("fwait");
    EXPECT(words(), both);
}

int main(void) {
    unsigned ordinary = words();
    write_big_table();
    set_words(DELPHI);
    ADSHANDLE connection = connect_here();
    work_with(DELPHI, connection);
    EXPECT(thread_count() > 1, 1);
    work_with(SINGLE_PRECISION_ROUNDING_DOWN, connection);
    work_with(ordinary, connection);
    return 0;
}
