#pragma once

#include <isolates/transport/streams/detail/byte_stream.hpp>
#include <isolates/transport/streams/detail/tls_context.hpp>
#include <isolates/transport/streams/detail/unsent_bytes.hpp>

#include <boost/asio/buffer.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ssl/error.hpp>
#include <boost/asio/ssl/stream.hpp>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace isolates::detail {

/// TLS over any other stream. No byte passes before both ends have proved themselves.
///
/// Only Asio's synchronous operations are used, over a layer that never blocks. So any thread can
/// write a heartbeat, and many records leave in one system call.
class tls_stream final : public byte_stream {
public:
    using role = boost::asio::ssl::stream_base::handshake_type;

    /// A server that has a `fallback` also takes callers with the key of that.
    tls_stream(stream_ptr below, role side, std::shared_ptr<tls_context> context,
               std::shared_ptr<tls_context> fallback, boost::asio::io_context& timers_home)
        : byte_stream(below->ready),
          fallback_(std::move(fallback)),
          side_(side),
          layer_(std::move(below), timers_home, fallback_ != nullptr) {
        begin(std::move(context));
    }

    std::size_t read(std::span<std::byte> room, boost::system::error_code& outcome) override {
        if (!is_secure_ && !shake_hands(outcome)) {
            return 0;
        }
        std::size_t count = 0;
        do {
            count += tls_->read_some(boost::asio::buffer(room.data() + count, room.size() - count),
                                     outcome);
            records_read_ += outcome ? 0U : 1U;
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
            update_keys_if_due();
            count += tls_->write_some(
                boost::asio::buffer(bytes.data() + count, bytes.size() - count), failure);
            ++records_written_;
        }
        flush();
        return count;
    }

    bool flush() override { return layer_.flush(); }

    /// The link protocol has its own goodbye, so a cut can't pass for an end.
    void close_output() noexcept override { layer_.below->close_output(); }

    bool authenticates(std::string const& name) override {
        return context_->uses_key() ||
               is_certified_as(SSL_get0_peer_certificate(tls_->native_handle()), name);
    }

    int handshake_step() noexcept override { return SSL_get_state(tls_->native_handle()); }

    std::string failure_details() const override { return failure_details_; }

private:
    /// What Asio's TLS stream reads from and writes to. A write always succeeds.
    class cipher_layer {
    public:
        using lowest_layer_type = cipher_layer;
        using executor_type = boost::asio::io_context::executor_type;

        /// With `may_rewind`, it keeps what it reads until it has sent something.
        cipher_layer(stream_ptr stream, boost::asio::io_context& context, bool may_rewind) noexcept
            : below(std::move(stream)),
              executor_(context.get_executor()),
              may_rewind_(may_rewind) {}

        cipher_layer& lowest_layer() noexcept { return *this; }
        executor_type get_executor() const noexcept { return executor_; }

        std::size_t read_some(boost::asio::mutable_buffer room,
                              boost::system::error_code& outcome) {
            std::span const bytes(static_cast<std::byte*>(room.data()), room.size());
            if (!may_rewind_ && !kept_.empty()) {
                std::size_t const count = std::min(bytes.size(), kept_.size());
                auto const end = kept_.begin() + static_cast<std::ptrdiff_t>(count);
                std::copy(kept_.begin(), end, bytes.begin());
                kept_.erase(kept_.begin(), end);
                outcome = {};
                return count;
            }

            std::size_t const count = below->read(bytes, outcome);
            if (may_rewind_) {
                kept_.insert(kept_.end(), bytes.data(), bytes.data() + count);
            }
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

        bool flush() {
            if (may_rewind_ && !unsent_.buffer().empty()) {
                may_rewind_ = false;
                kept_ = {};
            }
            return unsent_.flush_to(*below);
        }

        /// Once: drops what has been written, and has all be read again. Returns whether it could.
        bool rewind() noexcept {
            if (may_rewind_) {
                unsent_.clear();
            }
            return std::exchange(may_rewind_, false);
        }

        stream_ptr below;

    private:
        executor_type executor_;
        unsent_bytes unsent_;
        std::vector<std::byte> kept_;
        bool may_rewind_;
    };

    void begin(std::shared_ptr<tls_context> context) {
        tls_.emplace(layer_, context->get());
        context_ = std::move(context);

        // OpenSSL counts a shared key as a resumed session. A server that verifies peers needs a
        // context for that, and a client must have none.
        if (side_ == role::server) {
            unsigned char const any = 0;
            SSL_set_session_id_context(tls_->native_handle(), &any, 1);
        }
    }

    /// A caller does not say which key it has, and OpenSSL tries only one. So a server that can't
    /// verify the caller's first message with its own begins anew with the fallback.
    bool shake_hands(boost::system::error_code& outcome) {
        // NOLINTBEGIN(bugprone-unused-return-value): only Asio's deprecated form returns the error.
        tls_->handshake(side_, outcome);
        if (outcome.category() == boost::asio::error::get_ssl_category() && layer_.rewind()) {
            begin(std::move(fallback_));
            tls_->handshake(side_, outcome);
        }
        // NOLINTEND(bugprone-unused-return-value)
        flush();
        explain(outcome);
        if (!outcome && context_->uses_key() && SSL_session_reused(tls_->native_handle()) != 1) {
            outcome = transport_error::not_authenticated;
        }
        is_secure_ = !outcome;
        return is_secure_;
    }

    /// The peer is asked to update its keys too, for it may not do so by itself.
    void update_keys_if_due() noexcept {
        if (std::max(records_read_, records_written_) >= context_->records_per_key &&
            SSL_key_update(tls_->native_handle(), SSL_KEY_UPDATE_REQUESTED) == 1) {
            records_read_ = records_written_ = 0;
        }
    }

    /// A client learns that its certificate was refused only from its first read.
    void explain(boost::system::error_code& outcome) {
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
            if (!is_foreign && !context_->uses_key()) {
                failure_details_ = describe_refusal(outcome);
            }
            outcome = is_foreign ? transport_error::incompatible_peer
                                 : transport_error::not_authenticated;
        }
    }

    std::string describe_refusal(boost::system::error_code const& failure) {
        long const verdict = SSL_get_verify_result(tls_->native_handle());
        if (verdict != X509_V_OK) {
            return std::string("the peer's certificate: ") + X509_verify_cert_error_string(verdict);
        }
        bool const is_alert =
            ERR_GET_REASON(static_cast<unsigned>(failure.value())) >= SSL_AD_REASON_OFFSET;
        return (is_alert ? "the peer says: " : "") + failure.message();
    }

    std::shared_ptr<tls_context> context_;
    std::shared_ptr<tls_context> fallback_;
    role side_;
    cipher_layer layer_;
    std::optional<boost::asio::ssl::stream<cipher_layer&>> tls_;
    std::string failure_details_;

    // Since the last update of the keys. One call of Asio's moves one record at most.
    std::uint64_t records_read_ = 0;
    std::uint64_t records_written_ = 0;

    bool is_secure_ = false;
    bool has_read_ = false;
};

}  // namespace isolates::detail
