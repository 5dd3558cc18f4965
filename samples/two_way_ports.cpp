// Dart's handshake: a worker is spawned with a port to answer to, and first sends back its own.

#include <isolates/actors.hpp>

#include <iostream>
#include <string>
#include <variant>

namespace asio = boost::asio;
namespace iso = isolates;

struct reverse_text {
    std::string text;
};

struct hang_up {};

using command_port = iso::send_port<reverse_text, hang_up>;

asio::awaitable<void> worker(iso::send_port<command_port, std::string> parent) {
    iso::receive_port<reverse_text, hang_up> commands;
    parent.send(commands.sender());

    for (;;) {
        auto command = co_await commands.async_receive();
        if (std::holds_alternative<hang_up>(command)) {
            co_return;  // The port closes, and nothing else keeps this isolate alive.
        }
        std::string const& text = std::get<reverse_text>(command).text;
        parent.send(std::string(text.rbegin(), text.rend()));
    }
}

asio::awaitable<void> talk_to_worker() {
    iso::receive_port<command_port, std::string> answers;
    iso::isolate const child = iso::spawn({.name = "reverser"}, worker, answers.sender());
    auto const commands = std::get<command_port>(co_await answers.async_receive());

    for (char const* word : {"stressed", "drawer", "deliver"}) {
        commands.send(reverse_text{word});
        auto const answer = std::get<std::string>(co_await answers.async_receive());
        std::cout << word << " -> " << answer << '\n';
    }

    commands.send(hang_up{});
    co_await child.async_join();
    std::cout << child.name() << " has exited\n";
}

int main() {
    iso::run(talk_to_worker);
}
