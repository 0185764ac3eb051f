#include "cli/terminal.h"

#include <poll.h>
#include <unistd.h>

#include <clocale>
#include <csignal>
#include <cstdio>

#include "base/error.h"

namespace thinbit {
namespace {

std::atomic<bool> got_interrupt = false;
bool is_continued = false;

void on_interrupt(int /*signal*/) { got_interrupt = true; }
const char* prompt(EditLine* /*editor*/) { return is_continued ? ". " : "> "; }

// Without SA_RESTART the signal also ends a read that is waiting. With it, no write is cut short.
void catch_interrupts(int flags) {
  struct sigaction action = {};
  action.sa_handler = on_interrupt;
  action.sa_flags = flags;
  sigaction(SIGINT, &action, nullptr);
}

// Nobody types the next line within a moment of pressing Enter.
bool more_was_pasted() {
  pollfd input{STDIN_FILENO, POLLIN, 0};
  return poll(&input, 1, 10) > 0 && input.revents == POLLIN;
}

EditLine* new_editor() {
  // libedit drops what is not text in the locale, and models read UTF-8.
  std::setlocale(LC_CTYPE, "C.UTF-8");
  return el_init("thinbit", stdin, isatty(STDOUT_FILENO) != 0 ? stdout : stderr, stderr);
}

}  // namespace

Terminal::Terminal() : history_(history_init(), history_end), editor_(new_editor(), el_end) {
  require(history_ && editor_, "cannot set up the terminal");
  HistEvent event;
  history(history_.get(), &event, H_SETSIZE, 1000);
  el_set(editor_.get(), EL_HIST, history, history_.get());
  el_set(editor_.get(), EL_EDITOR, "emacs");
  el_set(editor_.get(), EL_PROMPT, prompt);
  // libedit then restores the terminal around signals, and follows its size.
  el_set(editor_.get(), EL_SIGNAL, 1);
}

Terminal::~Terminal() { std::signal(SIGINT, SIG_DFL); }

const std::atomic<bool>& Terminal::interrupted() { return got_interrupt; }

std::optional<std::string> Terminal::read_message() {
  got_interrupt = false;
  catch_interrupts(0);
  std::string message;
  for (is_continued = false;; is_continued = true) {
    int count = 0;
    const char* line = el_gets(editor_.get(), &count);
    if (line == nullptr) {
      std::fputc('\n', stderr);
      if (got_interrupt) return "";
      if (message.empty()) return std::nullopt;
      break;
    }
    message += line;
    if (message.ends_with("\\\n")) {
      message.erase(message.size() - 2, 1);
    } else if (!more_was_pasted()) {
      break;
    }
  }
  catch_interrupts(SA_RESTART);
  while (message.ends_with('\n')) message.pop_back();
  HistEvent event;
  if (!message.empty()) history(history_.get(), &event, H_ENTER, message.c_str());
  return message;
}

}  // namespace thinbit
