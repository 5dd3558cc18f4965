#pragma once

#include <isolates/actors/streams/detail/stage.hpp>

#include <boost/asio/buffer.hpp>
#include <boost/asio/error.hpp>

#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace isolates::streams::detail {

/// Cuts bytes into lines. It does no I/O, and holds at most one line.
class line_splitter {
public:
    enum class found { nothing, line, too_long };

    explicit line_splitter(std::size_t max_length) noexcept : max_length_(max_length) {}

    std::size_t max_length() const noexcept { return max_length_; }

    /// Takes from `bytes` up to the end of the next line. The rest of a long one is skipped.
    found read(std::string_view& bytes) {
        std::size_t const end = bytes.find('\n');
        bool const is_whole = end != std::string_view::npos;
        std::string_view const part = bytes.substr(0, end);
        bytes.remove_prefix(is_whole ? end + 1 : bytes.size());

        if (is_skipping_) {
            is_skipping_ = !is_whole;
            return found::nothing;
        }
        line_.append(part);
        std::size_t const length = line_.size() - (line_.ends_with('\r') ? 1 : 0);
        if (length > max_length_) {
            line_.clear();
            is_skipping_ = !is_whole;
            return found::too_long;
        }
        return is_whole ? found::line : found::nothing;
    }

    bool has_partial_line() const noexcept { return !line_.empty(); }

    std::string take_line() {
        if (line_.ends_with('\r')) {
            line_.pop_back();
        }
        return std::exchange(line_, {});
    }

private:
    std::size_t max_length_;
    std::string line_;
    bool is_skipping_ = false;
};

/// `Input` is a reference to an AsyncReadStream, or else one to own.
template <class Input>
class line_source {
public:
    using item_type = std::string;

    line_source(Input&& input, std::size_t max_length)
        : reader_(std::make_shared<reader>(std::forward<Input>(input))), splitter_(max_length) {}

    progress poll(std::size_t /*wanted*/, auto&& sink, turn& current) {
        if (unread_.empty() && !read_error_ && !read(current)) {
            return progress::waiting;
        }
        if (!unread_.empty() || !read_error_) {
            return split(sink, current);
        }

        if (read_error_ != boost::asio::error::eof) {
            splitter_.take_line();  // Nobody knows how it would have gone on.
            return current.fail(std::exchange(read_error_, boost::asio::error::eof));
        }
        if (splitter_.has_partial_line()) {
            sink(splitter_.take_line());
        }
        return progress::ended;
    }

private:
    /// What a pending read refers to.
    struct reader {
        explicit reader(Input&& given) : input(std::forward<Input>(given)) {}

        Input input;

        // Large enough that a system call costs little for each line, and small enough for many
        // idle connections.
        std::array<char, 8192> bytes{};
    };

    /// Returns whether a read has finished.
    bool read(turn& current) {
        if (!read_.has_begun()) {
            reader_->input.async_read_some(boost::asio::buffer(reader_->bytes),
                                           read_.handler(current.woken, reader_));
        }
        auto const finished = read_.take(current.woken);
        if (finished) {
            unread_ = {reader_->bytes.data(), finished->result};
            read_error_ = finished->error;
        }
        return finished.has_value();
    }

    progress split(auto& sink, turn& current) {
        for (bool goes_on = true; goes_on && !unread_.empty();) {
            line_splitter::found const next = splitter_.read(unread_);
            if (next == line_splitter::found::too_long) {
                return current.fail(std::make_exception_ptr(boost::system::system_error(
                    boost::asio::error::message_size,
                    "isolates: a line is longer than the limit of " +
                        std::to_string(splitter_.max_length()) + " bytes")));
            }
            current.spend(1);
            goes_on = next == line_splitter::found::nothing ||
                      (sink(splitter_.take_line()) && !current.is_spent());
        }
        return progress::more;
    }

    std::shared_ptr<reader> reader_;
    pending_operation<std::size_t> read_;
    std::string_view unread_;
    error_code read_error_;  // It follows `unread_`.
    line_splitter splitter_;
};

}  // namespace isolates::streams::detail
