// Linking isolates::stacktrace must be enough to use Boost.Stacktrace, wherever it says it is.

#ifdef ISOLATES_WITH_STACKTRACE
#include <boost/stacktrace.hpp>

int main() {
    try {
        throw 0;
    } catch (int) {
        return to_string(boost::stacktrace::stacktrace::from_current_exception()).empty() ? 1 : 0;
    }
}
#else
int main() {}
#endif
