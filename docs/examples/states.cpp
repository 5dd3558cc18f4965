// The code of docs/states.md.

#include <isolates/actors.hpp>
#include <isolates/testing.hpp>

#include <chrono>
#include <iostream>
#include <string>

namespace iso = isolates;
using namespace std::chrono_literals;

struct hello {};

struct reading {
    double value;
};

struct device {
    struct connecting {
        static constexpr auto timeout = 10s;
    };

    struct active {
        int readings = 0;
    };

    using messages = iso::messages<hello, reading>;
    using states = iso::states<connecting, active>;  // It starts in the first.

    void operator()(connecting&, hello) { iso::become(this, active{}); }
    void operator()(connecting&, reading early) { iso::stash(early); }
    void on_timeout(connecting&) { iso::self(this).stop(); }

    void on_enter(active&) { std::cout << "connected\n"; }
    void operator()(active& now, reading) { std::cout << ++now.readings << " so far\n"; }

    void operator()(hello) {}  // In any other state.
};

void show_devices() {
    iso::testing::simulation sim;
    auto const prompt = sim.spawn_actor<device>({.name = "prompt"});
    auto const silent = sim.spawn_actor<device>({.name = "silent"});
    prompt.send(reading{21.5});
    prompt.send(hello{});
    sim.advance(1min);
    std::cout << sim.trace();
}

struct edit {
    std::string text;
};

struct save {};

class editor {
public:
    using messages = iso::messages<edit, save>;

    void operator()(edit const& typed) {
        text_ += typed.text;
        autosave_.cancel();
        autosave_ = iso::send_after(this, 2s, save{});
    }

    void operator()(save) const { std::cout << "saved " << text_ << '\n'; }

private:
    std::string text_;
    iso::timer autosave_;
};

void show_editor() {
    iso::testing::simulation sim;
    auto const document = sim.spawn_actor<editor>();
    for (char const* const piece : {"a", "b", "c"}) {
        document.send(edit{piece});
        sim.advance(1s);
    }
    sim.advance(1min);
}

int main() {
    show_devices();
    show_editor();
}
