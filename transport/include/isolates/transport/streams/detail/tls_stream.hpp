#pragma once

#include <isolates/transport/streams/detail/byte_stream.hpp>
#include <isolates/transport/streams/detail/tls_context.hpp>
#include <isolates/transport/streams/detail/unsent_bytes.hpp>

#include <boost/asio/buffer.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ssl/error.hpp>
#include <boost/asio/ssl/stream.hpp>

#include <memory>
#include <utility>

namespace isolates::detail {

/// TLS over any other stream. No byte passes before both ends have proved themselves.
///
/// It uses only Asio's synchronous operations, over a layer that never blocks. So any thread can
/// write a heartbeat, and many records leave in one system call.
class tls_stream final : public byte_stream {
public:
    using role = boost::asio::ssl::stream_base::handshake_type;

    tls_stream(stream_ptr below, std::shared_ptr<tls_context> context, role side,
               boost::asio::io_context& timers_home)
        : byte_stream(below->bell),
          context_(std::move(context)),
          side_(side),
          tls_(cipher_layer(std::move(below), timers_home), context_->get()) {
        // OpenSSL counts a shared key as a resumed session. A server that verifies peers needs a
        // context for that, and a client must have none.
        if (side == role::server) {
            unsigned char const any = 0;
            SSL_set_session_id_context(tls_.native_handle(), &any, 1);
        }
    }

    std::size_t read(std::span<std::byte> room, boost::system::error_code& outcome) override {
        if (!is_secure_ && !shake_hands(outcome)) {
            return 0;
        }
        std::size_t count = 0;
        do {
            count += tls_.read_some(boost::asio::buffer(room.data() + count, room.size() - count),
                                    outcome);
        } while (!outcome && count < room.size());

        has_read_ = has_read_ || count != 0;
        explain(outcome);
        return count;
    }

    std::size_t write(byte_span bytes) override {
        if (!is_secure_ || !flush()) {
            return 0;
        }
        std::size_t count = 0;
        for (boost::system::error_code failure; !failure && count < bytes.size();) {
            count += tls_.write_some(
                boost::asio::buffer(bytes.data() + count, bytes.size() - count), failure);
        }
        flush();
        return count;
    }

    bool flush() override { return tls_.next_layer().flush(); }

    /// The link protocol has its own goodbye, so a cut can't pass for an end.
    void close_output() noexcept override { tls_.next_layer().below->close_output(); }

    bool vouches_for(std::string const& name) override {
        return context_->uses_key() ||
               is_certified_as(SSL_get0_peer_certificate(tls_.native_handle()), name);
    }

private:
    /// What Asio's TLS stream reads from and writes to. A write always succeeds.
    class cipher_layer {
    public:
        using lowest_layer_type = cipher_layer;
        using executor_type = boost::asio::io_context::executor_type;

        cipher_layer(stream_ptr stream, boost::asio::io_context& context) noexcept
            : below(std::move(stream)), executor_(context.get_executor()) {}

        cipher_layer& lowest_layer() noexcept { return *this; }
        executor_type get_executor() const noexcept { return executor_; }

        std::size_t read_some(boost::asio::mutable_buffer room,
                              boost::system::error_code& outcome) {
            std::size_t const count =
                below->read({static_cast<std::byte*>(room.data()), room.size()}, outcome);
            outcome = count != 0 ? boost::system::error_code() : outcome;
            return count;
        }

        template <class Buffers>
        std::size_t write_some(Buffers const& buffers, boost::system::error_code& outcome) {
            std::size_t const size = boost::asio::buffer_size(buffers);
            outcome = {};
            return boost::asio::buffer_copy(
                boost::asio::buffer(unsent_.buffer().extend(size), size), buffers);
        }

        bool flush() { return unsent_.flush_to(*below); }

        stream_ptr below;

    private:
        executor_type executor_;
        unsent_bytes unsent_;
    };

    bool shake_hands(boost::system::error_code& outcome) {
        outcome = tls_.handshake(side_, outcome);
        flush();
        explain(outcome);
        if (!outcome && context_->uses_key() && SSL_session_reused(tls_.native_handle()) != 1) {
            outcome = transport_error::not_authenticated;
        }
        is_secure_ = !outcome;
        return is_secure_;
    }

    /// A client learns that its certificate was refused only from its first read.
    void explain(boost::system::error_code& outcome) const noexcept {
        if (!outcome || outcome == boost::asio::error::would_block) {
            return;
        }
        if (outcome == boost::asio::ssl::error::stream_truncated) {
            outcome = boost::asio::error::eof;
        } else if (!has_read_ && outcome.category() == boost::asio::error::get_ssl_category()) {
            int const reason = ERR_GET_REASON(static_cast<unsigned>(outcome.value()));
            bool const is_foreign =
                reason == SSL_R_WRONG_VERSION_NUMBER || reason == SSL_R_UNSUPPORTED_PROTOCOL ||
                reason == SSL_R_HTTP_REQUEST || reason == SSL_R_TLSV1_ALERT_PROTOCOL_VERSION;
            outcome = is_foreign ? transport_error::incompatible_peer
                                 : transport_error::not_authenticated;
        }
    }

    std::shared_ptr<tls_context> context_;
    role side_;
    boost::asio::ssl::stream<cipher_layer> tls_;
    bool is_secure_ = false;
    bool has_read_ = false;
};

}  // namespace isolates::detail
