#pragma once

#include <isolates/actors/core/detail/zone_binding.hpp>

#include <new>

namespace isolates::detail {

class zone_with_context final : public surroundings {
public:
    zone_base* zone() noexcept override { return both_.zone.get(); }
    context_base* context() noexcept override { return both_.context.get(); }

private:
    void on_unreferenced() noexcept override { delete this; }

    zone_binding both_;
};

ref<surroundings> zone_binding::pack_both() noexcept {
    surroundings* const both = new (std::nothrow) zone_with_context;
    return both != nullptr ? adopt(both) : current_zone;
}

}  // namespace isolates::detail
