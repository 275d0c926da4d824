"""Reads enough of a POSIX shell command to say how each hole in it is quoted and used."""

import posixpath
import re

HOLE = "\0"

_SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "ash", "fish")
_TAKE_A_SCRIPT = (*_SHELLS, "su", "runuser", "flock", "script")
_EVALUATORS = ("eval", "trap", "let", "alias", "ssh", "watch", "parallel")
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
    def variables(self) -> list[str]:
        """`@` stands for any of the arguments."""
        names = re.findall(r"\$\{?([A-Za-z_]\w*|[\d@*])", self.expanded)
        return [name if name.isidentifier() else "@" for name in names]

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
    for name, holes in scanner.holes_by_variable().items():
        if name in scanner.evaluated:
            _endanger(holes, f"in ${name}, which the shell later evaluates")
    return scanner.holes


def _endanger(holes: list[Hole], where: str) -> None:
    for hole in holes:
        hole.danger = hole.danger or where


class _Scanner:
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0
        self.holes: list[Hole] = []
        # For each assignment: the variable, the holes in its value, and the variables there.
        self._assigned: list[tuple[str, list[Hole], list[str]]] = []
        self.evaluated: set[str] = set()
        self._heredocs: list[tuple[str, bool]] = []

    def holes_by_variable(self) -> dict[str, list[Hole]]:
        reached: dict[str, list[Hole]] = {}
        for name, holes, sources in self._assigned * 2:  # Twice, since a loop can carry one back.
            inherited = [hole for source in sources for hole in reached.get(source, ())]
            reached[name] = list(dict.fromkeys([*reached.get(name, ()), *holes, *inherited]))
        return reached

    def _assign(self, name: str, words: list[_Word]) -> None:
        holes = [hole for word in words for hole in word.holes]
        self._assigned.append((name, holes, [v for word in words for v in word.variables]))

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
        inside = self._balanced("(", ")", 2)
        self.evaluated.update(re.findall(r"[A-Za-z_]\w*", inside))
        self._opaque(inside, "inside $(( ))")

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
            if assignment := re.match(_ASSIGNMENT, word.text):
                self._assign(assignment[0][:-1], [word])
        if (
            any(word.program == "xargs" for word in words)
            and any(word.text.startswith(("-I", "-i", "--replace")) for word in words)
            and any(word.program in _SHELLS for word in words)
        ):
            _endanger(piped, "through xargs into a nested shell")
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
        if program == "for" and arguments:
            self._assign(arguments[0].text, arguments[1:])
        elif program == "set":
            self._assign("@", arguments)
        elif program == "read":
            self._assigned += [(word.text, list(self.holes), []) for word in arguments]
        elif program in _EVALUATORS:
            self._evaluates(arguments, f"to '{program}'")
        elif program == "[[" and any(re.fullmatch("-(eq|ne|[lg][te])", w.text) for w in words):
            self._evaluates(arguments, "in an arithmetic [[ ]] test (use [ ])")
        elif program in (*_SHELLS, "source", "."):
            scripts = [
                w for w in arguments if not w.text.startswith("-") and w.text != "/dev/stdin"
            ]
            self._evaluates(scripts[:1], f"as the script of a nested '{program}'")
            if not scripts or any(word.text == "-s" for word in arguments):
                _endanger(self.holes, f"on the input of a nested '{program}'")
        for position, word in enumerate(words):
            rest = words[position + 1 :]
            if word.program in _TAKE_A_SCRIPT:
                script = _after_flag(rest, r"-[a-z]*c[a-z]*|--command")
                self._evaluates(script, f"inside a nested '{word.program} -c'")
            elif re.fullmatch(_INTERPRETER, word.program):
                for code in _after_flag(rest, r"-[a-z]*[cepr]|--eval"):
                    for hole in code.holes:
                        hole.interpreter = word.program

    def _evaluates(self, words: list[_Word], where: str) -> None:
        for word in words:
            _endanger(word.holes, where)
            self.evaluated.update(word.variables)


def _after_flag(words: list[_Word], flag: str) -> list[_Word]:
    for position, word in enumerate(words):
        if re.fullmatch(flag, word.text):
            return [later for later in words[position + 1 :] if not later.text.startswith("-")][:1]
    return []
