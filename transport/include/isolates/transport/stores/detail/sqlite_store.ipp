#pragma once

#include <isolates/transport/config.hpp>
#include <isolates/transport/stores/detail/sqlite_backup.hpp>
#include <isolates/transport/stores/detail/sqlite_file_store.hpp>
#include <isolates/transport/stores/sqlite_store.hpp>

#include <sys/stat.h>

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

namespace isolates {
namespace detail {

/// The SQLite stores of this process. A file may have many names, so its inode identifies it.
class ISOLATES_VISIBLE open_sqlite_files {
public:
    static std::shared_ptr<entity_store> find_or_open(std::string const& path) {
        static std::mutex mutex;  // Guards `stores`.
        static std::map<file_id, std::weak_ptr<entity_store>> stores;

        std::lock_guard const lock(mutex);
        std::erase_if(stores, [](auto const& each) { return each.second.expired(); });
        if (auto const id = id_of(path); id && stores.contains(*id)) {
            if (auto store = stores[*id].lock()) {
                return store;
            }
        }

        auto store = std::make_shared<sqlite_file_store>(path);
        if (auto const id = id_of(path)) {
            stores[*id] = store;
        }
        return store;
    }

private:
    using file_id = std::pair<dev_t, ino_t>;

    static std::optional<file_id> id_of(std::string const& path) noexcept {
        struct stat status{};
        if (::stat(path.c_str(), &status) != 0) {
            return std::nullopt;
        }
        return file_id(status.st_dev, status.st_ino);
    }
};

}  // namespace detail

ISOLATES_TRANSPORT_COMPILED std::shared_ptr<entity_store> sqlite_store(std::string const& path) {
    return detail::open_sqlite_files::find_or_open(path);
}

ISOLATES_TRANSPORT_COMPILED void back_up_sqlite(entity_store& store, std::string const& path) try {
    auto* const source = dynamic_cast<detail::sqlite_file_store*>(&store);
    if (source == nullptr) {
        throw std::runtime_error("the store is not one that sqlite_store has made");
    }
    detail::write_backup(*source, path);
} catch (std::runtime_error const& failure) {
    throw std::runtime_error("the backup \"" + path + "\": " + failure.what());
}

}  // namespace isolates
