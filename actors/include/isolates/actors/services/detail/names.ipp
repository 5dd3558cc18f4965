#pragma once

#include <isolates/actors/services/detail/name_table.hpp>
#include <isolates/actors/services/names.hpp>

namespace isolates::detail {

template <class Void>
bool runtime_names<Void>::add(runtime_state& runtime, std::string const& name, named_port port) {
    runtime.simulation->on_direct_effect();
    return name_table<Void>::of(runtime)->add(name, std::move(port));
}

template <class Void>
bool runtime_names<Void>::remove(runtime_state& runtime, std::string_view name) {
    runtime.simulation->on_direct_effect();
    return name_table<Void>::of(runtime)->remove(name);
}

template <class Void>
std::shared_ptr<named_port const> runtime_names<Void>::find(runtime_state& runtime,
                                                            std::string_view name) {
    return name_table<Void>::of(runtime)->find(name);
}

}  // namespace isolates::detail
