// Linking isolates::sqlite and isolates::postgres must be enough to use their libraries.

#include <libpq-fe.h>
#include <sqlite3.h>

int main() {
    return sqlite3_libversion_number() != 0 && PQlibVersion() != 0 ? 0 : 1;
}
