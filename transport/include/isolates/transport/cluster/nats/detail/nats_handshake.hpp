// Settings for the TLS handshake that libnats makes, which it has no options for.
//
// Above all a time limit: libnats 3.4 shakes hands on a blocking socket, and has not shown that to
// anybody yet, so a server that stalls would hold the thread for ever. The library keeps its `SSL`
// object to itself too, but OpenSSL tells of each one that is made.
#pragma once

#include <openssl/ssl.h>

#include <sys/socket.h>
#include <sys/time.h>

#include <chrono>
#include <string>
#include <utility>

namespace isolates::detail {

/// Applies to the handshakes that this thread begins while it exists.
class nats_handshake {
public:
    /// The longest wait for the server. libnats has the same for the rest of its greeting.
    static constexpr std::chrono::seconds time_limit{2};

    /// `server_name` is sent to the server (SNI), unless it is empty.
    explicit nats_handshake(std::string server_name) : server_name_(std::move(server_name)) {
        static registration const once;
        current = this;
    }

    nats_handshake(nats_handshake const&) = delete;
    nats_handshake& operator=(nats_handshake const&) = delete;
    ~nats_handshake() { current = nullptr; }

    /// Whether the last handshake was left while it waited for the server.
    bool has_stalled() const noexcept { return has_stalled_; }

private:
    /// Undone at the end, or OpenSSL could call `on_new` in a library that has been unloaded.
    struct registration {
        registration() = default;
        registration(registration const&) = delete;
        registration& operator=(registration const&) = delete;
        ~registration() { CRYPTO_free_ex_index(CRYPTO_EX_INDEX_SSL, index); }

        int const index = OPENSSL_init_ssl(0, nullptr) == 1
                              ? SSL_get_ex_new_index(0, nullptr, &on_new, nullptr, nullptr)
                              : -1;
    };

    static void on_new(void* made, void*, CRYPTO_EX_DATA*, int, long, void*) noexcept {
        if (current != nullptr) {
            SSL_set_info_callback(static_cast<SSL*>(made), &on_progress);
        }
    }

    static void on_progress(SSL const* connection, int where, int result) noexcept {
        if (current != nullptr && where == SSL_CB_HANDSHAKE_START) {
            current->prepare(const_cast<SSL*>(connection));  // Only the callback's type is const.
        } else if (current != nullptr && where == SSL_CB_CONNECT_EXIT) {
            current->has_stalled_ = result <= 0 &&
                                    BIO_should_retry(SSL_get_rbio(connection)) != 0 &&
                                    SSL_want_read(connection);
        }
    }

    void prepare(SSL* connection) noexcept {
        timeval const limit{time_limit.count(), 0};
        for (int const option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
            ::setsockopt(SSL_get_fd(connection), SOL_SOCKET, option, &limit, sizeof limit);
        }
        if (!server_name_.empty()) {
            SSL_ctrl(connection, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name,
                     server_name_.data());
        }
        // As between nodes, an intermediate authority is trusted without its root.
        X509_VERIFY_PARAM_set_flags(SSL_get0_param(connection), X509_V_FLAG_PARTIAL_CHAIN);
    }

    static inline thread_local nats_handshake* current = nullptr;

    std::string server_name_;
    bool has_stalled_ = false;
};

}  // namespace isolates::detail
