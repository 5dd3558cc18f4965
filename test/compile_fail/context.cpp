#include <isolates/actors.hpp>

#include <string>
#include <string_view>

namespace iso = isolates;

struct tenant {
    std::string name;
};

iso::context_key<std::string> const request_id{"request.id"};
iso::context_key<tenant> const owner;

#if defined(CASE_view)
// error: a view or iterator points into
iso::context_key<std::string_view> const view;
auto const dangling = view.scoped("text");
#elif defined(CASE_named_without_wire_format)
// error: include <isolates/serialization/wire.hpp>
extern iso::context_key<tenant> const named_owner{"request.owner"};
#endif

void serve() {
    auto const first = request_id.scoped("r-1");
    auto const second = owner.scoped({"acme"});
}
