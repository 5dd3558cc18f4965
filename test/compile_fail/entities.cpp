#include <isolates/entities.hpp>

namespace iso = isolates;

struct page {
    static constexpr std::string_view wire_name = "test.page";
    int number = 0;
};

struct fetch {
#if defined(CASE_stream_reply)
    // error: a stored entity can't reply with a stream
    using reply_type = iso::stream<int>;
#else
    using reply_type = int;
#endif
};

struct book {
    using messages = iso::messages<fetch, page>;
#if defined(CASE_edit_without_state)
    // error: this needs a stored entity
#else
    using state_type = page;
#endif

    explicit book(iso::entity<book> given) : self(given) {}

    void operator()(page m) const { self.edit() = m; }

#if defined(CASE_kept_request)
    // error: a stored entity's reply leaves with its commit
    void operator()(iso::request<fetch>) const {}
#else
    fetch::reply_type operator()(fetch) const;
#endif

    iso::entity<book> self;
};

void use(iso::entity_options const& options) {
    iso::entities<book> const books{options};
}
