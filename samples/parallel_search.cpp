// Searches the files of a folder in parallel, with a progress bar. Ctrl-C cancels the search.
//
//   parallel_search TEXT FOLDER
//
// Without arguments, it searches a small folder that it makes. As with grep, the exit status is 0
// for a match, 1 for none and 2 for trouble.
#include <isolates/actors.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/signal_set.hpp>

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <random>
#include <string>
#include <string_view>
#include <vector>

namespace asio = boost::asio;
namespace fs = std::filesystem;
namespace iso = isolates;

namespace {

enum status { found = 0, not_found = 1, trouble = 2, interrupted = 128 + SIGINT };

struct query {
    fs::path file;
    iso::immutable<std::string> text;
};

struct listing {
    std::vector<query> queries;
    std::vector<fs::path> unreadable;
};

struct match {
    std::size_t line_number = 0;
    std::string line;
};

struct findings {
    std::vector<match> matches;
    bool is_binary = false;
    bool is_unreadable = false;
};

/// Lists the regular files below `folder`. It follows no links, so it can't go in circles.
listing list_files(fs::path const& folder, iso::immutable<std::string> const& text) {
    listing all;
    std::vector<fs::path> folders{folder};

    while (!folders.empty()) {
        fs::path const current = std::move(folders.back());
        folders.pop_back();

        std::error_code error;
        for (fs::directory_iterator each(current, error), end; !error && each != end;
             each.increment(error)) {
            iso::this_isolate::checkpoint();
            std::error_code unknown;
            fs::file_status const kind = each->symlink_status(unknown);
            if (fs::is_directory(kind)) {
                folders.push_back(each->path());
            } else if (fs::is_regular_file(kind) || unknown) {
                all.queries.push_back({each->path(), text});
            }
        }
        if (error) {
            all.unreadable.push_back(current);
        }
    }
    std::ranges::sort(all.queries, {}, &query::file);
    return all;
}

/// Reads in blocks, so that a big binary file needs little memory and a cancellation lands soon.
findings search_file(query const& wanted) {
    constexpr std::size_t block_size = std::size_t{64} * 1024;
    std::string const& text = *wanted.text;
    std::ifstream file(wanted.file, std::ios::binary);
    findings result;
    std::string pending;  // Read, but not yet searched.
    std::size_t line_number = 0;

    while (file) {
        iso::this_isolate::checkpoint();
        std::size_t const kept = pending.size();
        pending.resize(kept + block_size);
        file.read(&pending[kept], block_size);
        pending.resize(kept + static_cast<std::size_t>(file.gcount()));
        result.is_binary |= pending.find('\0', kept) != std::string::npos;

        if (result.is_binary) {
            if (!result.matches.empty() || pending.find(text) != std::string::npos) {
                result.matches.resize(1);
                return result;
            }
            pending.erase(0, pending.size() - std::min(pending.size(), text.size()));
            continue;
        }

        if (!file && !pending.empty() && pending.back() != '\n') {
            pending += '\n';
        }
        std::size_t start = 0;
        for (auto end = pending.find('\n', kept); end != std::string::npos;
             end = pending.find('\n', start)) {
            std::string_view line(&pending[start], end - start);
            line.remove_suffix(line.ends_with('\r') ? 1 : 0);
            ++line_number;
            if (line.find(text) != std::string_view::npos) {
                result.matches.push_back({line_number, std::string(line)});
            }
            start = end + 1;
        }
        pending.erase(0, start);
    }
    result.is_unreadable = !file.eof();
    return result;
}

/// Keeps control characters in names and lines away from the terminal.
std::string printable(std::string text) {
    auto const is_control = [](unsigned char byte) {
        return (byte < ' ' && byte != '\t') || byte == 0x7f;
    };
    std::ranges::replace_if(text, is_control, '?');
    return text;
}

/// A line on standard error, if that is a terminal.
class progress_bar {
public:
    progress_bar() = default;
    progress_bar(progress_bar const&) = delete;
    progress_bar& operator=(progress_bar const&) = delete;
    ~progress_bar() { draw(""); }

    void show(std::size_t done, std::size_t total) const {
        std::string bar(done * width / total, '#');
        bar.resize(width, '.');
        draw('[' + bar + "] " + std::to_string(done) + '/' + std::to_string(total));
    }

private:
    static constexpr std::size_t width = 40;

    void draw(std::string const& line) const {
        if (is_terminal_) {
            std::cerr << '\r' + line + "\x1b[K";
        }
    }

    bool is_terminal_ = isatty(STDERR_FILENO) != 0;
};

asio::awaitable<std::vector<findings>> search_files(std::vector<query> const& queries) {
    progress_bar bar;
    auto const show = [&bar](std::size_t done, std::size_t total) { bar.show(done, total); };

    iso::worker_pool pool;
    co_return co_await pool.async_map(search_file, queries, {.on_progress = show});
}

status print(fs::path const& folder, listing const& files, std::vector<findings> const& results) {
    std::vector<fs::path> unreadable = files.unreadable;
    bool any_match = false;

    for (std::size_t i = 0; i < results.size(); ++i) {
        fs::path const& file = files.queries[i].file;
        std::string const name = printable(file.lexically_relative(folder).string());
        for (match const& each : results[i].matches) {
            any_match = true;
            if (results[i].is_binary) {
                std::cout << name << ": binary file matches\n";
            } else {
                std::cout << name << ':' << each.line_number << ": " << printable(each.line)
                          << '\n';
            }
        }
        if (results[i].is_unreadable) {
            unreadable.push_back(file);
        }
    }

    for (fs::path const& each : unreadable) {
        std::cerr << "can't read " << printable(each.string()) << '\n';
    }
    if (!unreadable.empty()) {
        return trouble;
    }
    return any_match ? found : not_found;
}

asio::awaitable<status> search(std::string text, fs::path folder) {
    status outcome = interrupted;
    asio::signal_set ctrl_c(iso::this_isolate::executor(), SIGINT);

    iso::task const searching = iso::launch([&]() -> asio::awaitable<void> {
        auto const wanted = iso::make_immutable<std::string>(text);
        listing const files = co_await iso::async_compute(list_files, folder, wanted);
        std::vector<findings> const results = co_await search_files(files.queries);

        ctrl_c.clear();  // From here on, Ctrl-C ends the program outright.
        outcome = print(folder, files, results);
    });
    ctrl_c.async_wait([searching](boost::system::error_code error, int) {
        if (!error) {
            searching.cancel();
        }
    });

    co_await searching.async_join(asio::as_tuple(asio::deferred));
    co_return outcome;
}

status search_example_folder() {
    using namespace std::string_view_literals;
    fs::path const folder =
        fs::temp_directory_path() / ("parallel_search-" + std::to_string(std::random_device()()));
    fs::create_directories(folder / "deeper");

    auto const write = [&](char const* name, std::string_view content) {
        std::ofstream(folder / name, std::ios::binary) << content;
    };
    write("hay.txt", "hay\nmore hay\n");
    write("empty.txt", "");
    write("windows.txt", "hay\r\na needle\r\n");
    write("deeper/odd\nname.txt", "a needle without a line's end");
    write("image.bin", "\0\1needle\2"sv);

    status const outcome = iso::run(search, "needle", folder);
    fs::remove_all(folder);
    return outcome;
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc == 1) {
        return search_example_folder();
    }
    if (argc != 3) {
        std::cerr << "usage: parallel_search TEXT FOLDER\n";
        return trouble;
    }
    return iso::run(search, std::string(argv[1]), fs::path(argv[2]));
} catch (std::exception const& failure) {
    std::cerr << failure.what() << '\n';
    return trouble;
}
