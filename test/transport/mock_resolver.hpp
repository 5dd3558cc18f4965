// Takes the place of the system's resolver, so that no test sends a query. One file of a program
// includes it.
#pragma once

#include <dlfcn.h>
#include <netdb.h>

#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

namespace harness {

/// A name for 127.0.0.1 whose look-ups hang until `answer`, or until this is destroyed.
class slow_name {
public:
    slow_name() {
        std::lock_guard const lock(all().mutex);
        all().hanging[name] = 0;
    }

    slow_name(slow_name const&) = delete;
    slow_name& operator=(slow_name const&) = delete;
    ~slow_name() { answer(); }

    /// Returns how many have begun, once that is at least one.
    int await_lookup() const {
        std::unique_lock lock(all().mutex);
        all().has_changed.wait(lock, [this] { return all().hanging.at(name) != 0; });
        return all().hanging.at(name);
    }

    void answer() {
        std::lock_guard const lock(all().mutex);
        all().hanging.erase(name);
        all().has_changed.notify_all();
    }

    /// Returns whether `host` is such a name.
    static bool look_up(std::string const& host) {
        std::unique_lock lock(all().mutex);
        if (auto const found = all().hanging.find(host); found != all().hanging.end()) {
            ++found->second;
            all().has_changed.notify_all();
            all().has_changed.wait(lock, [&] { return !all().hanging.contains(host); });
        }
        return host.starts_with("slow");
    }

    std::string const name = "slow" + std::to_string(++all().made) + ".test";

private:
    struct table {
        std::atomic<int> made = 0;
        std::mutex mutex;
        std::condition_variable has_changed;
        std::map<std::string, int> hanging;
    };

    /// It is never destroyed, for a look-up may outlast `main`.
    static table& all() {
        static table& made = *new table;
        return made;
    }
};

}  // namespace harness

// NOLINTNEXTLINE(misc-definitions-in-headers, readability-inconsistent-declaration-parameter-name)
extern "C" int getaddrinfo(char const* host, char const* service, addrinfo const* hints,
                           addrinfo** found) {
    static auto* const real =
        reinterpret_cast<decltype(&getaddrinfo)>(::dlsym(RTLD_NEXT, "getaddrinfo"));
    bool const is_loopback = host != nullptr && (host == std::string_view("localhost") ||
                                                 harness::slow_name::look_up(host));
    addrinfo numeric = hints != nullptr ? *hints : addrinfo{};
    numeric.ai_flags = (numeric.ai_flags | AI_NUMERICHOST) & ~AI_ADDRCONFIG;
    return real(is_loopback ? "127.0.0.1" : host, service, &numeric, found);
}
