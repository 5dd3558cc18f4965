#include "cases.hpp"

int main() {
    isolates::testing::simulation sim;  // Fails: nobody heard
    cases::crash_unheard(sim);
}
