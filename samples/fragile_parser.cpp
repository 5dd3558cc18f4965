// A parser that crashes on some inputs, kept in a supervised child process.

#include <isolates/transport/process.hpp>

#include <boost/asio/as_tuple.hpp>

#include <iostream>
#include <string>
#include <string_view>

namespace iso = isolates;
namespace asio = boost::asio;

/// Adds up digits and parentheses, as in "1(2(3))4". Deep nesting overflows its stack.
long add_up(std::string_view& text) {
    long sum = 0;
    while (!text.empty()) {
        char const next = text.front();
        text.remove_prefix(1);
        if (next == ')') {
            break;
        }
        sum += next == '(' ? add_up(text) : next - '0';
    }
    return sum;
}

struct parse {
    static constexpr std::string_view wire_name = "sample.parse";
    using reply_type = long;

    std::string text;
};

using parser_port = iso::send_port<parse>;

/// Runs in the child. Each incarnation sends its parent a new port.
void parser_main(iso::send_port<parser_port> parent) {
    auto const port = iso::open_port<parse>([](parse const& asked) {
        std::string_view rest = asked.text;
        return add_up(rest);
    });
    parent.send(port.sender());
}

asio::awaitable<void> parse_all() {
    iso::supervisor const keeper = iso::spawn_supervisor();
    iso::receive_port<parser_port> ports;
    iso::process_options const options{.entry = "parser", .name = "parser"};
    iso::isolate const child = co_await keeper.async_spawn_process(options, ports.sender());

    iso::receive_port<iso::restart_notice> restarts;
    child.add_restart_listener(restarts.sender());
    parser_port parser = co_await ports.async_receive();

    parse const inputs[] = {{"1(2(3))4"}, {std::string(5'000'000, '(')}, {"(9)9"}};
    for (parse const& input : inputs) {
        auto const [failed, sum] =
            co_await parser.async_request(input, asio::as_tuple(asio::deferred));
        std::cout << input.text.substr(0, 8) << ": ";
        if (!failed) {
            std::cout << sum << '\n';
            continue;
        }
        iso::restart_notice const restart = co_await restarts.async_receive();
        std::cout << restart.cause.detail << '\n';
        parser = co_await ports.async_receive();
    }
}

int main(int argc, char** argv) {
    if (auto const status = iso::run_if_child(argc, argv, {{"parser", parser_main}})) {
        return *status;
    }
    iso::run({.on_diagnostic = [](iso::diagnostic const&) {}}, parse_all);
}
