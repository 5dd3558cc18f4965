#pragma once

#include <isolates/transport/node/node_options.hpp>
#include <isolates/transport/streams/detail/shared_keys.hpp>
#include <isolates/transport/streams/detail/tls_stream.hpp>

#include <sys/stat.h>

#include <array>
#include <chrono>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <tuple>
#include <utility>

namespace isolates::detail {

/// What a node proves itself with: its keys, or what its certificates' files hold now.
class tls_credentials {
public:
    explicit tls_credentials(shared_keys const& keys)
        : with_previous_key_(keys.previous.empty() ? nullptr
                                                   : std::make_shared<tls_context>(keys.previous)),
          current_(std::make_shared<tls_context>(keys.current)) {}

    /// Throws `system_error` or `usage_error`, with the reason, if the node `name` can't use them.
    tls_credentials(certificates const& files, std::string name)
        : name_(std::move(name)), loaded_(versions_of(files)), current_(load(files)) {
        using std::filesystem::absolute;  // The process may change its folder.
        files_ = {absolute(files.certificate), absolute(files.private_key),
                  absolute(files.authority)};
    }

    /// Any thread. No file is read.
    std::shared_ptr<tls_context> current() const noexcept {
        std::lock_guard const lock(current_mutex_);
        return current_;
    }

    // Inside any isolate

    stream_ptr secure_as_caller(stream_ptr plain, which_key key) {
        reload_if_changed();
        return std::make_unique<tls_stream>(std::move(plain), tls_stream::role::client,
                                            key == which_key::current ? current()
                                                                      : with_previous_key_,
                                            nullptr, current_cell->schedules().context());
    }

    stream_ptr secure_as_called(stream_ptr plain) {
        reload_if_changed();
        return std::make_unique<tls_stream>(std::move(plain), tls_stream::role::server, current(),
                                            with_previous_key_,
                                            current_cell->schedules().context());
    }

    /// Files that can't be used, perhaps since only some have been renewed yet, change nothing.
    /// They are reported once, and tried again each second, for a certificate may become valid.
    void reload_if_changed() {
        if (!files_) {
            return;
        }
        std::optional<file_versions> const now = versions_of(*files_);
        std::unique_lock lock(reload_mutex_);
        if (!now || now == loaded_ || (now == refused_ && clock::now() < next_attempt_)) {
            return;
        }
        try {
            std::shared_ptr<tls_context> renewed = load(*files_);
            require_same_uses(*renewed);
            loaded_ = now;
            std::lock_guard const swapping(current_mutex_);
            current_.swap(renewed);
        } catch (std::exception const& failed) {
            next_attempt_ = clock::now() + std::chrono::seconds(1);
            if (std::exchange(refused_, now) != now) {
                lock.unlock();
                report(failed.what());
            }
        }
    }

private:
    using clock = std::chrono::steady_clock;
    using file_version = std::tuple<ino_t, off_t, std::time_t, long>;
    using file_versions = std::array<file_version, 3>;

    /// Empty if one has been removed, as a key may be once it is read, or is a pipe.
    static std::optional<file_versions> versions_of(certificates const& files) noexcept {
        file_versions versions;
        file_version* next = versions.data();
        for (std::string const* path : {&files.certificate, &files.private_key, &files.authority}) {
            struct stat file{};
            if (::stat(path->c_str(), &file) != 0 || !S_ISREG(file.st_mode)) {
                return std::nullopt;
            }
            *next++ = {file.st_ino, file.st_size, file.st_ctim.tv_sec, file.st_ctim.tv_nsec};
        }
        return versions;
    }

    std::shared_ptr<tls_context> load(certificates const& files) const {
        auto made =
            std::make_shared<tls_context>(files.certificate, files.private_key, files.authority);
        if (!is_certified_as(made->own_chain().leaf, name_)) {
            throw_usage_error("node_options::name", "must be a name in the node's certificate");
        }
        return made;
    }

    /// A member of a cluster would be lost with a certificate that is only for one direction.
    void require_same_uses(tls_context& renewed) const {
        constexpr certificate_use both = certificate_use::serving_and_calling;
        if (auto const failure = renewed.check_own(both).failure;
            failure && !current()->check_own(both).failure) {
            throw boost::system::system_error(failure, "the new certificate");
        }
    }

    void report(char const* reason) const noexcept {
        current_cell->runtime().reports.report(diagnostic_kind::link, current_cell->id(), [&] {
            return "node \"" + printable(name_) +
                   "\" keeps its earlier certificates, for the changed files can't be used: " +
                   reason;
        });
    }

    std::string const name_;
    std::optional<certificates> files_;
    std::shared_ptr<tls_context> const with_previous_key_;

    std::mutex reload_mutex_;  // Guards the next three. Taken first.
    std::optional<file_versions> loaded_;
    std::optional<file_versions> refused_;
    clock::time_point next_attempt_;

    mutable std::mutex current_mutex_;  // Guards current_.
    std::shared_ptr<tls_context> current_;
};

}  // namespace isolates::detail
