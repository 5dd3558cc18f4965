#include <isolates/patterns.hpp>

#include <string>

namespace iso = isolates;

boost::asio::awaitable<void> use(std::string text) {
#if defined(CASE_operation_for_function)
    // error: pass the lambda itself
    co_await iso::async_retry({}, iso::async_sleep({}));
#elif defined(CASE_owning_filter)
    // error: may capture up to four references or plain values
    iso::failure_filter([text](boost::system::error_code) { return true; });
    co_return;
#elif defined(CASE_owning_lambda)
    // error: GCC 12 destroys a lambda's captures twice
    // only: gcc12
    co_await iso::async_retry({}, [text] { return iso::async_sleep({}); });
#else
    co_await iso::async_retry({.when = [&](boost::system::error_code) { return text.empty(); }},
                              [] { return iso::async_sleep({}); });
#endif
}
