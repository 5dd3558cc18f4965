// What sockets know of a simulation. The test kit implements it, so only tests compile that.
//
// The members are named as those of Asio's sockets, so that one generic lambda serves both.
#pragma once

#include <isolates/actors/async/detail/completion.hpp>

#include <boost/asio/buffer.hpp>
#include <boost/asio/ip/tcp.hpp>

#include <memory>
#include <ostream>
#include <string>
#include <type_traits>
#include <vector>

namespace isolates::detail {

using tcp_endpoint = boost::asio::ip::tcp::endpoint;

/// The result of a read or a write, as a trace shows it.
struct bytes_moved {
    friend std::ostream& operator<<(std::ostream& out, bytes_moved const& shown) {
        return out << "of a socket: " << (shown.were_read ? "read " : "wrote ") << shown.count;
    }

    std::size_t count = 0;
    bool were_read = false;
};

struct count_of_bytes {
    using signature = void(error_code, std::size_t);

    static std::size_t take(envelope* mail) {
        return mail != nullptr ? content_of<bytes_moved>(*mail).count : 0;
    }
};

class simulated_io {
public:
    explicit simulated_io(runtime_state& home) noexcept : runtime(&home) {}
    simulated_io(simulated_io const&) = delete;
    simulated_io& operator=(simulated_io const&) = delete;
    virtual ~simulated_io() = default;

    virtual bool is_open() const noexcept = 0;
    virtual error_code close(error_code& failure) = 0;
    virtual error_code cancel(error_code& failure) = 0;
    virtual tcp_endpoint local_endpoint(error_code& failure) const = 0;

    boost::asio::io_context::executor_type get_executor() const noexcept {
        return runtime->schedules->context().get_executor();
    }

    ref<runtime_state> const runtime;
};

class simulated_socket : public simulated_io {
public:
    using read_buffers = std::vector<boost::asio::mutable_buffer>;
    using write_buffers = std::vector<boost::asio::const_buffer>;

    using simulated_io::simulated_io;

    virtual tcp_endpoint remote_endpoint(error_code& failure) const = 0;
    virtual std::size_t available(error_code& failure) const = 0;
    virtual error_code shutdown(boost::asio::socket_base::shutdown_type what,
                                error_code& failure) = 0;

    template <class Option>
    error_code set_option(Option const& option, error_code& failure) {
        if constexpr (std::is_same_v<Option, boost::asio::socket_base::send_buffer_size>) {
            set_send_buffer_size(static_cast<std::size_t>(option.value()));
        } else if constexpr (std::is_same_v<Option, boost::asio::socket_base::linger>) {
            set_resets_on_close(option.enabled() && option.timeout() == 0);
        }
        return failure = is_open() ? error_code() : boost::asio::error::bad_descriptor;
    }

    template <class Buffers>
    std::size_t read_some(Buffers const& buffers, error_code& failure) {
        return read(list_of<read_buffers>(buffers), failure);
    }

    template <class Buffers>
    std::size_t write_some(Buffers const& buffers, error_code& failure) {
        return write(list_of<write_buffers>(buffers), failure);
    }

    template <class Buffers, class Handler>
    void async_read_some(Buffers const& buffers, Handler handler) {
        auto list = list_of<read_buffers>(buffers);
        start_read(std::move(list), make_completion<count_of_bytes>(std::move(handler)));
    }

    template <class Buffers, class Handler>
    void async_write_some(Buffers const& buffers, Handler handler) {
        auto list = list_of<write_buffers>(buffers);
        start_write(std::move(list), make_completion<count_of_bytes>(std::move(handler)));
    }

private:
    template <class List, class Buffers>
    static List list_of(Buffers const& buffers) {
        List list;
        auto const end = boost::asio::buffer_sequence_end(buffers);
        for (auto each = boost::asio::buffer_sequence_begin(buffers); each != end; ++each) {
            list.push_back(*each);
        }
        return list;
    }

    virtual void set_send_buffer_size(std::size_t size) = 0;
    virtual void set_resets_on_close(bool resets) = 0;
    virtual std::size_t read(read_buffers const& buffers, error_code& failure) = 0;
    virtual std::size_t write(write_buffers const& buffers, error_code& failure) = 0;
    virtual void start_read(read_buffers buffers, completion_ptr waiting) = 0;
    virtual void start_write(write_buffers buffers, completion_ptr waiting) = 0;
};

class simulated_acceptor : public simulated_io {
public:
    using simulated_io::simulated_io;

    /// Null on failure.
    virtual std::unique_ptr<simulated_socket> accept(error_code& failure) = 0;

    /// The result is a `sockets::socket`.
    virtual void start_accept(completion_ptr waiting) = 0;
};

/// A runtime service of a simulation: what its sockets talk over.
class simulated_tcp {
public:
    static constexpr feature_key key = "simulated TCP";

    static std::shared_ptr<simulated_tcp> of(runtime_state& runtime) {
        auto found = runtime.services.find<simulated_tcp>();
        if (!found) {
            throw_usage_error("a socket in a simulation",
                              "needs a testing::tcp_network or a testing::network; make one first");
        }
        return found;
    }

    virtual ~simulated_tcp() = default;

    /// Throws `system_error`.
    virtual std::unique_ptr<simulated_acceptor> listen(tcp_endpoint at) = 0;

    /// The result is a `sockets::socket`.
    virtual void start_connect(std::string const& host, boost::asio::ip::port_type port,
                               completion_ptr waiting) = 0;
};

}  // namespace isolates::detail
