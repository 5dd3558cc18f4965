// One connection of libnats to one server. This is the only file that knows the library.
//
// The library runs in its mode for event loops, with synchronous subscriptions: it then starts no
// thread for a connection and makes no callback of its own accord, and without TLS it never waits
// for the socket. It does not reconnect either, for it would send stale messages late, and give up
// for good when a server refuses the credentials twice.
#pragma once

#include <isolates/transport/cluster/nats/detail/nats_handshake.hpp>
#include <isolates/transport/cluster/nats/detail/nats_identity.hpp>
#include <isolates/transport/cluster/nats/detail/nats_server.hpp>
#include <isolates/transport/protocol/detail/frames.hpp>
#include <isolates/transport/streams/detail/setting_text.hpp>

#include <boost/algorithm/hex.hpp>
#include <boost/asio/ip/address.hpp>

#include <nats/nats.h>

#include <fcntl.h>
#include <sys/socket.h>

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace isolates::detail {

struct nats_failure {
    cluster_error code;
    std::string details;
    bool is_transient = false;  ///< The same attempt will very likely succeed next time.
};

template <auto Destroy>
struct nats_deleter {
    template <class T>
    void operator()(T* object) const noexcept {
        Destroy(object);
    }
};

using nats_message = std::unique_ptr<natsMsg, nats_deleter<&natsMsg_Destroy>>;

inline byte_span bytes_of(nats_message const& message) noexcept {
    return {reinterpret_cast<std::byte const*>(natsMsg_GetData(message.get())),
            static_cast<std::size_t>(natsMsg_GetDataLength(message.get()))};
}

/// Not thread-safe: `nats_broker` guards the connection.
class nats_connection {
public:
    /// Blocks until it has connected to `address`, which is one of the server's. Throws
    /// `nats_failure`.
    nats_connection(nats_server server, boost::asio::ip::address const& address,
                    cluster_options const& options, std::string const& client,
                    std::vector<std::string> const& subjects)
        : nats_connection(std::move(server)) {
        options_ptr const settings = settings_for(address, options, client);
        nats_handshake const handshake(is_address(server_.certified_name) ? ""
                                                                          : server_.certified_name);
        natsConnection* connected = nullptr;
        natsStatus const status = natsConnection_Connect(&connected, settings.get());
        if (status != NATS_OK && handshake.has_stalled()) {
            throw nats_failure{cluster_error::no_server,
                               server_.place() + ": the TLS handshake has timed out"};
        }
        check(status);
        connection_.reset(connected);

        for (std::string const& each : subjects) {
            natsSubscription* subscribed = nullptr;
            check(natsConnection_SubscribeSync(&subscribed, connected, each.c_str()));
            subscriptions_.emplace_back(subscribed);
        }
    }

    nats_connection(nats_connection const&) = delete;
    nats_connection& operator=(nats_connection const&) = delete;

    ~nats_connection() {
        if (!connection_) {
            return;
        }
        // A library that closes a sound connection waits for a last answer, which only this thread
        // could read. So it is shown the end of its input instead.
        constexpr int most_reads = 1000;  // Far more than a socket holds.
        for (int i = 0; is_attached_ && i < most_reads; ++i) {
            ::shutdown(socket_, SHUT_RDWR);
            natsConnection_ProcessReadEvent(connection_.get());
        }
        natsConnection_Close(connection_.get());
        subscriptions_.clear();

        // Later versions leave it to the event loop to close the socket, and keep the connection
        // until the loop has let go of it.
#if NATS_VERSION_NUMBER >= 0x030902
        natsConnection_ProcessCloseEvent(&socket_);
#endif
#if NATS_VERSION_NUMBER >= 0x030B00
        natsConnection_ProcessDetachedEvent(connection_.get());
#endif
    }

    int socket() const noexcept { return socket_; }
    bool is_open() const noexcept { return is_attached_ && !is_refused_; }
    bool has_output() const noexcept { return has_output_; }

    /// Whether `read` and `write` may wait for the socket.
    bool may_block() const noexcept { return server_.uses_tls; }

    /// A `read` can change this: the limit of the user's account comes after the greeting.
    std::size_t largest_message() const noexcept {
        return static_cast<std::size_t>(natsConnection_GetMaxPayload(connection_.get()));
    }

    /// Only adds to the output. A message that is refused is lost, as any may be.
    void publish(std::string const& subject, byte_span message) noexcept {
        natsConnection_Publish(connection_.get(), subject.c_str(), message.data(),
                               static_cast<int>(message.size()));
    }

    void write() noexcept {
        if (has_output_) {
            natsConnection_ProcessWriteEvent(connection_.get());
        }
    }

    /// Reads once, and adds the messages that are complete to `arrived`.
    /// Call it only when the socket is readable: with TLS, libnats would wait for input.
    void read(std::vector<nats_message>& arrived) {
        natsConnection_ProcessReadEvent(connection_.get());
        for (subscription_ptr const& each : subscriptions_) {
            int count = 0;
            natsSubscription_GetPending(each.get(), &count, nullptr);
            for (natsMsg* next = nullptr;
                 count > 0 && natsSubscription_NextMsg(&next, each.get(), 0) == NATS_OK; --count) {
                arrived.push_back(nats_message(next));
            }
        }
        // The server keeps such a connection open, although it is of no use.
        char const* text = nullptr;
        if (natsConnection_GetLastError(connection_.get(), &text) == NATS_NOT_PERMITTED) {
            is_refused_ = true;
        }
    }

    nats_failure why_closed() const {
        char const* text = nullptr;
        natsStatus const status = natsConnection_GetLastError(connection_.get(), &text);
        return failure_of(status, text, cluster_error::server_lost);
    }

    /// The other servers of its NATS cluster, with its own credentials.
    std::vector<nats_server> discovered_servers() const {
        char** urls = nullptr;
        int count = 0;
        natsConnection_GetDiscoveredServers(connection_.get(), &urls, &count);
        std::unique_ptr<void, nats_deleter<&::free>> const list(static_cast<void*>(urls));

        std::vector<nats_server> servers;
        for (char* const each : std::span(urls, static_cast<std::size_t>(count))) {
            std::unique_ptr<char, nats_deleter<&::free>> const url(each);
            if (std::optional<nats_server> const told = nats_server::parse(url.get())) {
                servers.push_back(sibling_at(*told));
            }
        }
        return servers;
    }

private:
    using options_ptr = std::unique_ptr<natsOptions, nats_deleter<&natsOptions_Destroy>>;
    using subscription_ptr =
        std::unique_ptr<natsSubscription, nats_deleter<&natsSubscription_Destroy>>;

    static constexpr int read_size = 262'144;

    /// Once this has run, the destructor does too if the other constructor throws.
    explicit nats_connection(nats_server server) noexcept : server_(std::move(server)) {}

    static bool is_address(std::string const& host) noexcept {
        boost::system::error_code failure;
        boost::asio::ip::make_address(host, failure);
        return !failure;
    }

    options_ptr settings_for(boost::asio::ip::address const& address,
                             cluster_options const& options, std::string const& client) {
        natsOptions* made = nullptr;
        check(natsOptions_Create(&made));
        options_ptr settings(made);

        std::string const url = "nats://" + join_host_and_port(address.to_string(), server_.port);
        check(natsOptions_SetURL(made, url.c_str()));
        check(natsOptions_SetName(made, as_json_text(client).c_str()));
        check(natsOptions_SetAllowReconnect(made, false));
        check(natsOptions_SetPingInterval(made, 0));
        check(natsOptions_SetSendAsap(made, true));
        check(natsOptions_SetIOBufSize(made, read_size));
        check(natsOptions_SetErrorHandler(
            made, [](natsConnection*, natsSubscription*, natsStatus, void*) {}, nullptr));
        check(natsOptions_SetEventLoop(made, this, &on_attach, &on_input_wanted, &on_output_wanted,
                                       &on_detach));
        set_credentials(made, options);
        set_tls(made, options.tls);
        return settings;
    }

    void set_credentials(natsOptions* settings, cluster_options const& options) {
        if (!server_.user.empty()) {
            check(natsOptions_SetUserInfo(settings, as_json_text(server_.user).c_str(),
                                          as_json_text(server_.password).c_str()));
        } else if (!server_.token.empty()) {
            check(natsOptions_SetToken(settings, as_json_text(server_.token).c_str()));
        }
        if (!options.credentials_file.empty()) {
            read_identity(options.credentials_file, true);
            check(natsOptions_SetUserCredentialsCallbacks(settings, &on_jwt_wanted, &identity_,
                                                          &on_signature_wanted, this));
        } else if (!options.nkey.empty()) {
            read_identity(options.nkey_seed_file, false);
            check(natsOptions_SetNKey(settings, options.nkey.c_str(), &on_signature_wanted, this));
        }
    }

    void read_identity(std::string const& path, bool needs_jwt) {
        identity_ = nats_identity::read(readable(path));
        unsigned char* signature = nullptr;
        int length = 0;
        bool const can_sign = !identity_.seed.empty() && nats_Sign(identity_.seed.c_str(), "test",
                                                                   &signature, &length) == NATS_OK;
        std::free(signature);
        if (!can_sign || (needs_jwt && identity_.jwt.empty())) {
            throw nats_failure{cluster_error::bad_file, quote_path(path) + " has no valid " +
                                                            (can_sign ? "JWT" : "seed of a user")};
        }
    }

    void set_tls(natsOptions* settings, certificates const& files) const {
        if (!server_.uses_tls) {
            // The library turns to TLS unasked if a server requires it, and does not say so. That
            // is made to fail, by a name that no certificate has, so that `may_block` is always
            // right. A library that is built without TLS refuses the option, and needs none.
            natsStatus const status = natsOptions_SetExpectedHostname(settings, "invalid");
            check(status != NATS_ILLEGAL_STATE ? status : NATS_OK);
            return;
        }
        check(natsOptions_SetSecure(settings, true));
        check(natsOptions_SetExpectedHostname(settings, server_.certified_name.c_str()));

        if (!files.authority.empty()) {
            check(natsOptions_LoadCATrustedCertificates(settings, readable(files.authority)),
                  cluster_error::bad_file);
        }
        if (!files.certificate.empty()) {
            check(natsOptions_LoadCertificatesChain(settings, readable(files.certificate),
                                                    readable(files.private_key)),
                  cluster_error::bad_file);
        }
    }

    /// Servers tell of each other by address, and their certificates are usually for a name.
    nats_server sibling_at(nats_server const& told) const {
        nats_server sibling = server_;
        sibling.host = told.host;
        sibling.port = told.port;
        if (!is_address(told.host) || is_address(server_.certified_name)) {
            sibling.certified_name = told.host;
        }
        return sibling;
    }

    /// The library puts these texts into its JSON greeting as they are.
    static std::string as_json_text(std::string const& text) {
        std::string escaped;
        for (char const& each : text) {
            if (each == '"' || each == '\\' || static_cast<unsigned char>(each) < ' ') {
                escaped += "\\u00";
                boost::algorithm::hex(&each, &each + 1, std::back_inserter(escaped));
            } else {
                escaped += each;
            }
        }
        return escaped;
    }

    static char const* readable(std::string const& path) {
        if (!std::ifstream(path)) {
            throw nats_failure{cluster_error::bad_file, "can't read " + quote_path(path)};
        }
        return path.c_str();
    }

    void check(natsStatus status, cluster_error otherwise = cluster_error::no_server) const {
        if (status != NATS_OK) {
            nats_failure failed = failure_of(status, nats_GetLastError(nullptr), otherwise);
            failed.code = otherwise == cluster_error::bad_file ? otherwise : failed.code;
            throw failed;
        }
    }

    nats_failure failure_of(natsStatus status, char const* text, cluster_error otherwise) const {
        // The library begins with its own file and line, as in "(conn.c:123): ".
        std::string_view said = text != nullptr ? text : "";
        if (std::size_t const end = said.find("): "); said.starts_with('(') && end != said.npos) {
            said.remove_prefix(end + 3);
        }
        nats_failure failed{otherwise,
                            server_.place() + (said.empty() ? "" : ": ") + std::string(said)};

        if (status == NATS_CONNECTION_AUTH_FAILED) {
            failed.code = cluster_error::not_authorized;
            failed.is_transient = may_lose_signature_;
        } else if (status == NATS_NOT_PERMITTED) {
            failed.code = cluster_error::not_permitted;
        } else if (status == NATS_SSL_ERROR || status == NATS_SECURE_CONNECTION_WANTED ||
                   status == NATS_SECURE_CONNECTION_REQUIRED ||
                   status == NATS_ILLEGAL_STATE ||  // libnats is built without TLS.
                   (otherwise == cluster_error::no_server && said.starts_with("SSL_"))) {
            failed.code = cluster_error::tls_failed;
        }
        return failed;
    }

    // The library's calls during the greeting. libnats frees what they return.

    static natsStatus on_jwt_wanted(char** jwt, char**, void* identity) {
        *jwt = ::strdup(static_cast<nats_identity*>(identity)->jwt.c_str());
        return *jwt != nullptr ? NATS_OK : NATS_NO_MEMORY;
    }

    static natsStatus on_signature_wanted(char**, unsigned char** signature, int* length,
                                          char const* nonce, void* self) {
        nats_connection& own = *static_cast<nats_connection*>(self);
        natsStatus const status = nats_Sign(own.identity_.seed.c_str(), nonce, signature, length);
        // libnats 3.4 takes a signature whose first byte is zero for an empty text, and sends none.
        own.may_lose_signature_ = status == NATS_OK && (*signature)[0] == 0;
        return status;
    }

    // The library's calls to its event loop, each from inside one of ours.

    static natsStatus on_attach(void** user_data, void* self, natsConnection*, natsSock socket) {
        *user_data = self;
        static_cast<nats_connection*>(self)->socket_ = socket;
        static_cast<nats_connection*>(self)->is_attached_ = true;
        ::fcntl(socket, F_SETFD, FD_CLOEXEC);
        return NATS_OK;
    }

    static natsStatus on_input_wanted(void* self, bool is_wanted) {
        return is_wanted ? NATS_OK : on_detach(self);
    }

    static natsStatus on_output_wanted(void* self, bool is_wanted) {
        static_cast<nats_connection*>(self)->has_output_ = is_wanted;
        return NATS_OK;
    }

    static natsStatus on_detach(void* self) {
        static_cast<nats_connection*>(self)->is_attached_ = false;
        return NATS_OK;
    }

    nats_server const server_;
    nats_identity identity_;
    int socket_ = -1;
    bool is_attached_ = false;
    bool is_refused_ = false;
    bool has_output_ = false;
    bool may_lose_signature_ = false;
    std::unique_ptr<natsConnection, nats_deleter<&natsConnection_Destroy>> connection_;
    std::vector<subscription_ptr> subscriptions_;
};

}  // namespace isolates::detail
