// Linking isolates::nats must be enough to use the NATS client.

#include <nats/nats.h>

int main() {
    return nats_GetVersionNumber() != 0 ? 0 : 1;
}
