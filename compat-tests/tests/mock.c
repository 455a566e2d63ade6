/* A tiny ACE library that misbehaves on request. */
#include <string.h>
#include <unistd.h>

static unsigned short epoch = EPOCH;

unsigned AdsSetEpoch(unsigned short value) { epoch = value; return 0; }

unsigned AdsGetEpoch(unsigned short *value) { *value = epoch; return 0; }

unsigned AdsGetDateFormat(char *text, unsigned short *length) {
    *length = strlen(strcpy(text, "MM/DD/CCYY"));
    return 0;
}

unsigned AdsGotoTop(unsigned long long handle) { _exit(3); }

unsigned AdsGotoBottom(unsigned long long handle) { for (;;) pause(); }

unsigned AdsApplicationExit(void) {
    if (epoch == 1) _exit(4);
    return 0;
}
