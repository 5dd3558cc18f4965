// Linking isolates::observatory must be enough to write its JSON.

#include <isolates/transport/observatory/perfetto.hpp>

int main() {
    return isolates::to_perfetto({}).find("traceEvents") != std::string::npos ? 0 : 1;
}
