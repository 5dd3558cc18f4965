#include <isolates/actors/values/transferable_bytes.hpp>
#include <isolates/serialization/sendable.hpp>

#include <memory>
#include <mutex>
#include <queue>

#ifdef CASE_move_only_member
#include <isolates/serialization/deep_copy.hpp>
#endif

#if defined(CASE_cursor) || defined(CASE_value_as_pointer)
#include <isolates/actors/values/value.hpp>
#endif

namespace iso = isolates;

template <class Member>
struct linked {
    template <class Archive>
    void serialize(Archive& archive, unsigned) {
        archive & member;
    }

    std::shared_ptr<int> cache;
    Member member;
};

struct base {
    int id;
};

struct derived : base {
    linked<int> part;
};

struct beside_pointer {
    linked<int> part;
    int* pointer;
};

template <class T>
void send(T&& message) {
    using sent = std::remove_cvref_t<T>;
    iso::detail::require_sendable<sent>();
    static_cast<void>(iso::detail::to_send<sent>(std::forward<T>(message)));
}

// The answer does not depend on deep_copy.hpp.
static_assert(iso::sendable<linked<int>>);

int main() {
#if defined(CASE_missing_header)
    // error: include <isolates/serialization/deep_copy.hpp> and link isolates::serialization
    send(linked<int>{});
#elif defined(CASE_struct_with_base)
    // error: give the enclosing struct a serialize function
    send(derived{});
#elif defined(CASE_container_adaptor)
    // error: a container that cannot be rebuilt
    send(std::queue<linked<int>>{});
#elif defined(CASE_pointer_beside)
    // error: give its holder a serialize function
    send(beside_pointer{});
#elif defined(CASE_immovable)
    // error: give it a move constructor, or send it in a unique_ptr
    send(linked<std::mutex>{});
#elif defined(CASE_move_only_member)
    // error: serialize cannot copy a move-only handle
    send(linked<iso::transferable_bytes>{});
#elif defined(CASE_const_transferable)
    // error: sending this handle spends it, so it must not be const
    iso::transferable_bytes const bytes;
    send(bytes);
#elif defined(CASE_cursor)
    // error: a view or iterator points into the sender's memory
    send(iso::value_cursor{});
#elif defined(CASE_value_as_pointer)
    // error: a value holds no such type
    iso::value().is<int*>();
#endif
}
