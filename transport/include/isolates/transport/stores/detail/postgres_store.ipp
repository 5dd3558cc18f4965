#pragma once

#include <isolates/transport/config.hpp>
#include <isolates/transport/stores/detail/postgres_server_store.hpp>
#include <isolates/transport/stores/postgres_store.hpp>

#include <chrono>
#include <memory>
#include <stdexcept>
#include <string>

namespace isolates {

ISOLATES_TRANSPORT_COMPILED std::shared_ptr<entity_store>
postgres_store(std::string const& conninfo, postgres_options options) {
    if (options.timeout.count() < 1 || options.timeout > std::chrono::days(1)) {
        throw std::invalid_argument("postgres_options::timeout must be from 1 ms to a day");
    }
    return std::make_shared<detail::postgres_server_store>(conninfo, options.timeout);
}

}  // namespace isolates
