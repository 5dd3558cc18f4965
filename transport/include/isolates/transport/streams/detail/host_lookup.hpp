// Finds a host's addresses.
//
// `getaddrinfo` blocks, and can't be cancelled. Asio's resolver calls it on one thread for each
// context, and joins that thread, so one slow name would hold up all others, and the context's end.
// Here each name that is being looked up has a thread, which all who ask share and nobody joins.
#pragma once

#include <isolates/scheduler/detail/platform.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace isolates::detail {

/// Every member may be called from any thread.
class host_lookup {
public:
    struct result {
        boost::system::error_code failure{};
        std::vector<boost::asio::ip::address> addresses{};  ///< At least one, unless it has failed.
    };

    /// An address needs no look-up, and has its result at once. Otherwise `on_done` is called on
    /// another thread, unless this has been destroyed. `on_done` runs under the lock, so it must
    /// not wait or call a `host_lookup`.
    host_lookup(std::string const& host, std::function<void()> on_done)
        : on_done_(std::move(on_done)) {
        boost::system::error_code is_name;
        auto const address = boost::asio::ip::make_address(host, is_name);
        if (is_name) {
            join_or_start(host);
        } else {
            result_ = std::make_shared<result const>(result{.addresses = {address}});
        }
    }

    host_lookup(host_lookup const&) = delete;
    host_lookup& operator=(host_lookup const&) = delete;

    ~host_lookup() {
        std::lock_guard const lock(table_.mutex);
        if (!result_) {
            std::erase(entry_->second, this);
        }
    }

    /// Null until the look-up is done.
    std::shared_ptr<result const> outcome() const noexcept {
        std::lock_guard const lock(table_.mutex);
        return result_;
    }

private:
    using waiters_by_host = std::map<std::string, std::vector<host_lookup*>>;

    /// The look-ups that are under way.
    struct table {
        std::mutex mutex;  // Guards `pending`, and each waiter's result.
        waiters_by_host pending;
    };

    /// The table is never destroyed, for a look-up may outlast `main`.
    static table& shared_table() {
        static table& all = *new table;
        return all;
    }

    void join_or_start(std::string const& host) {
        std::lock_guard const lock(table_.mutex);
        auto const [entry, is_new] = table_.pending.try_emplace(host);
        try {
            if (is_new) {
                std::thread(&run, std::ref(table_), entry).detach();
            }
        } catch (std::exception const&) {
            table_.pending.erase(entry);
            throw boost::system::system_error(boost::asio::error::try_again, "look-up");
        }
        entry->second.push_back(this);
        entry_ = entry;
    }

    static void run(table& all, waiters_by_host::iterator entry) noexcept {
        name_this_thread("iso-lookup");
        auto const found = std::make_shared<result const>(resolve(entry->first));

        std::lock_guard const lock(all.mutex);
        for (host_lookup* const each : entry->second) {
            each->result_ = found;
            each->on_done_();
        }
        all.pending.erase(entry);
    }

    static result resolve(std::string const& host) noexcept {
        result found;
        try {
            boost::asio::io_context unused;
            for (auto const& each : boost::asio::ip::tcp::resolver(unused).resolve(host, "0")) {
                found.addresses.push_back(each.endpoint().address());
            }
            found.failure = found.addresses.empty() ? boost::asio::error::host_not_found
                                                    : boost::system::error_code();
        } catch (boost::system::system_error const& failed) {
            found.failure = failed.code();
        } catch (std::exception const&) {
            found.failure = boost::asio::error::no_memory;
        }
        return found;
    }

    table& table_ = shared_table();
    std::function<void()> const on_done_;
    waiters_by_host::iterator entry_;  // Valid until there is a result.
    std::shared_ptr<result const> result_;
};

}  // namespace isolates::detail
