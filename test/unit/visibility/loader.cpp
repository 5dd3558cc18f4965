// A program that is linked with no shared library of ours, and so exports nothing by accident.
#include "faults.hpp"

#include <dlfcn.h>
#include <doctest/doctest.h>

using namespace faults;

namespace {

bool is_refused(char const* plug_in, iso::send_port<long> const& to) {
    void* const loaded = dlopen(plug_in, RTLD_NOW);
    REQUIRE(loaded != nullptr);
    return reinterpret_cast<bool (*)(iso::send_port<long> const&)>(
        dlsym(loaded, "send_from_plug_in"))(to);
}

}  // namespace

TEST_CASE("a plug-in shares the library's state, and is refused if it has its own") {
    journal<long> const arrived;
    iso::runtime rt;
    iso::send_port<long> const port = rt.spawn_actor<recorder<long>>(arrived);

    CHECK(is_refused(HIDING_PLUG_IN, port));
    CHECK_FALSE(is_refused(PLUG_IN, port));
    CHECK(arrived.reaches(1));
}
