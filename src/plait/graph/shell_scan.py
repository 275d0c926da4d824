"""Reads enough of a POSIX shell command to say how each hole in it is quoted and used."""

import posixpath
import re

HOLE = "\0"

_SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "ash", "fish", "su")
_EVALUATORS = ("eval", "trap", "let", "alias", "ssh", "watch")
_BEFORE_A_COMMAND = (
    *("if", "then", "else", "elif", "while", "until", "do", "!", "{", "time"),
    *("env", "exec", "command", "builtin", "sudo", "nohup", "nice", "setsid", "timeout", "xargs"),
)
_INTERPRETER = r"python[\d.]*|node|deno|bun|perl|ruby|php"
_ASSIGNMENT = r"[A-Za-z_]\w*="
_MAX_NESTING = 50


class Hole:
    def __init__(self, quote: str) -> None:
        self.quote = quote
        self.in_heredoc = False
        # Where the shell would run or misread a value here, as in "inside a heredoc".
        self.danger = ""
        # The program that would read a value here as its own source code.
        self.interpreter = ""


class _Word:
    def __init__(self) -> None:
        self.text = ""
        self.holes: list[Hole] = []
        # Its text without what is in single quotes: where this shell expands variables.
        self.expanded = ""

    @property
    def program(self) -> str:
        return posixpath.basename(self.text)


def scan(command: str) -> list[Hole]:
    scanner = _Scanner(command)
    try:
        scanner.commands("", 0)
    except RecursionError:
        scanner.holes = [Hole("") for _ in range(command.count(HOLE))]
        _endanger(scanner.holes, "in a command that is nested this deeply")
    for name, holes in scanner.assigned:
        if any(re.search(rf"\b{name}\b", code) for code in scanner.evaluated):
            _endanger(holes, f"in '{name}', which the shell later evaluates")
    return scanner.holes


def _endanger(holes: list[Hole], where: str) -> None:
    for hole in holes:
        hole.danger = hole.danger or where


class _Scanner:
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0
        self.holes: list[Hole] = []
        self.assigned: list[tuple[str, list[Hole]]] = []
        self.evaluated: list[str] = []
        self._heredocs: list[tuple[str, bool]] = []

    def _take(self, pattern: str) -> str:
        match = re.compile(pattern).match(self.text, self.at)
        self.at = match.end() if match else self.at
        return match[0] if match else ""

    def _opaque(self, text: str, danger: str, quote: str = "") -> list[Hole]:
        holes = [Hole(quote) for _ in range(text.count(HOLE))]
        _endanger(holes, danger)
        self.holes += holes
        return holes

    def commands(self, closer: str, depth: int) -> None:
        if depth > _MAX_NESTING:
            raise RecursionError
        words: list[_Word] = []
        pipeline_start, open_cases = len(self.holes), 0
        while True:
            self._take(r"(?:[ \t]|\\\n)+")
            char = self.text[self.at : self.at + 1]
            if char == "#":
                self._opaque(self._take(r"[^\n]*"), "")
            elif self._take(r"\(\("):
                self._arithmetic()
            elif operator := self._take(r"\d*(?:<<<|<<-?|[<>]&|>>|>\||<>|[<>])"):
                self._redirection(operator, depth)
            elif char and char not in "\n;&|()":
                words.append(self._word(depth))
                if all(word.text in _BEFORE_A_COMMAND for word in words[:-1]):
                    open_cases += {"case": 1, "esac": -1}.get(words[-1].text, 0)
            else:
                self._judge(words, self.holes[pipeline_start:])
                words = []
                operator = self._take(r"(?s)\|\||\|\s*|.")
                if not char or (char == closer and open_cases <= 0):
                    return
                if char == "(":
                    self.commands(")", depth + 1)
                elif char == "\n":
                    self._heredoc_bodies()
                if operator.strip() not in ("|", "("):
                    pipeline_start = len(self.holes)

    def _redirection(self, operator: str, depth: int) -> None:
        self._take(r"[ \t]+")
        target = self._word(depth)
        if operator.lstrip("0123456789") in ("<<", "<<-"):
            _endanger(target.holes, "inside a heredoc")
            self._heredocs.append((target.text, operator.endswith("-")))

    def _heredoc_bodies(self) -> None:
        for delimiter, strips_tabs in self._heredocs:
            while line := self._take(r"[^\n]*\n?"):
                for hole in self._opaque(line, "inside a heredoc"):
                    hole.in_heredoc = True
                if (line.lstrip("\t") if strips_tabs else line).removesuffix("\n") == delimiter:
                    break
        self._heredocs = []

    def _balanced(self, opener: str, closer: str, level: int) -> str:
        start = self.at
        while level and self.at < len(self.text):
            level += {opener: 1, closer: -1}.get(self.text[self.at], 0)
            self.at += 1
        return self.text[start : self.at]

    def _arithmetic(self) -> None:
        self.evaluated.append(self._balanced("(", ")", 2))
        self._opaque(self.evaluated[-1], "inside $(( ))")

    def _word(self, depth: int) -> _Word:
        word, first, quote = _Word(), len(self.holes), ""
        while char := self.text[self.at : self.at + 1]:
            if not quote and char in " \t\n;&|()<>":
                break
            if self._take(rf"[$\\]{HOLE}"):
                self._opaque(HOLE, f"right after a '{char}'", quote)
            elif self._take(r"\$\(\("):
                self._arithmetic()
            elif self._take(r"\$\("):
                self.commands(")", depth + 1)
            elif self._take(r"\$\{"):
                inside = self._balanced("{", "}", 1)
                self._opaque(inside, "inside ${ }", quote)
                word.text += "${" + inside
                word.expanded += "${" + inside
            elif self._take(r"\$\["):
                self._opaque(self._balanced("[", "]", 1), "inside $[ ]")
            elif char == "`":
                self._opaque(self._take(r"(?s)`(?:\\.|[^`\\])*`?"), "inside backticks (use $( ))")
            elif not quote and (dollar_quoted := self._take(r"(?s)\$'(?:\\.|[^'\\])*'?")):
                self._opaque(dollar_quoted, "inside $' '", "'")
            elif not quote and char == "'":
                quoted = self._take("'[^']*'?")
                self._opaque(quoted, "", "'")
                word.text += quoted.strip("'")
            elif self._take('"'):
                quote = "" if quote else '"'
            else:
                taken = self._take(r"(?s)\\.|.")
                word.text += taken[-1]
                word.expanded += taken if len(taken) == 1 else " "
                self._opaque(char, "", quote)
        word.holes = self.holes[first:]
        return word

    def _judge(self, words: list[_Word], piped: list[Hole]) -> None:
        """Finds the holes that one simple command would run as code."""
        for word in words:
            if word.holes and (assignment := re.match(_ASSIGNMENT, word.text)):
                self.assigned.append((assignment[0][:-1], word.holes))
        skipped = 0
        for word in words:
            is_option = skipped and re.match(r"-|\d", word.text)
            if not (
                word.program in _BEFORE_A_COMMAND or is_option or re.match(_ASSIGNMENT, word.text)
            ):
                break
            skipped += 1
        if not (words := words[skipped:]):
            return
        program, arguments = words[0].program, words[1:]
        self._evaluates(words[:1], "as the command to run")
        if program in _EVALUATORS:
            self._evaluates(arguments, f"to '{program}'")
        elif program == "[[" and any(re.fullmatch("-(eq|ne|[lg][te])", w.text) for w in words):
            self._evaluates(arguments, "in an arithmetic [[ ]] test (use [ ])")
        elif program in (*_SHELLS, "source", "."):
            scripts = [
                w for w in arguments if not w.text.startswith("-") and w.text != "/dev/stdin"
            ]
            self._evaluates(scripts[:1], f"as the script of a nested '{program}'")
            if not scripts or any(word.text == "-s" for word in arguments):
                _endanger(piped, f"on the input of a nested '{program}'")
        for position, word in enumerate(words):
            rest = words[position + 1 :]
            if word.program in _SHELLS:
                script = _after_flag(rest, r"-[a-z]*c[a-z]*|--command")
                self._evaluates(script, f"inside a nested '{word.program} -c'")
            elif re.fullmatch(_INTERPRETER, word.program):
                for code in _after_flag(rest, r"-[a-z]*[cepr]|--eval"):
                    for hole in code.holes:
                        hole.interpreter = word.program

    def _evaluates(self, words: list[_Word], where: str) -> None:
        for word in words:
            _endanger(word.holes, where)
            self.evaluated += re.findall(r"\$\{?(\w+)", word.expanded)


def _after_flag(words: list[_Word], flag: str) -> list[_Word]:
    for position, word in enumerate(words):
        if re.fullmatch(flag, word.text):
            return [later for later in words[position + 1 :] if not later.text.startswith("-")][:1]
    return []
