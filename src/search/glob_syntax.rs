//! Parses a glob into a tree of path segments, so that a walk can tell at each folder whether to go on.

use bstr::ByteSlice;
use regex::{Regex, RegexBuilder};

use crate::error::{Error, Reason, Result};

const LONGEST: usize = 8192;
const MOST_ALTERNATIVES: usize = 1024;
const DEEPEST_BRACES: usize = 32;

#[derive(Clone, PartialEq)]
enum Token {
    Letter(char),
    Star,
    AnyLetter,
    /// As a regex.
    Class(String),
}

const SLASH: Token = Token::Letter('/');
const DOT: Token = Token::Letter('.');

/// Node 0 is the folder that the glob is relative to. Braces are multiplied out.
pub struct Glob {
    pub nodes: Vec<Node>,
    pub ends_in_slash: bool,
}

pub struct Node {
    tokens: Vec<Token>,
    pub segment: Segment,
    pub children: Vec<usize>,
    pub is_end: bool,
    /// Whether it and all the segments before it are literal.
    pub is_named: bool,
}

pub enum Segment {
    Literal(Vec<u8>),
    Suffix(Vec<u8>),
    Other(Regex),
    /// `**`
    Folders,
}

impl Node {
    pub fn starts_with_dot(&self) -> bool {
        self.tokens.first() == Some(&DOT)
    }

    pub fn matches(&self, name: &[u8]) -> bool {
        match &self.segment {
            Segment::Literal(literal) => name == literal,
            Segment::Suffix(suffix) => name.ends_with(suffix),
            Segment::Other(regex) => regex.is_match(&name.to_str_lossy()),
            Segment::Folders => false,
        }
    }
}

impl Glob {
    /// With `is_filter`, as for grep: a name with no slash matches at any depth, and a final slash means all below.
    pub fn parse(pattern: &str, is_filter: bool) -> Result<Self> {
        if pattern.len() > LONGEST {
            return Err(Error::invalid(Reason::InvalidGlob, format!("A glob cannot be longer than {LONGEST} bytes.")));
        }
        let letters: Vec<char> = pattern.chars().collect();
        let root = Node {
            tokens: Vec::new(),
            segment: Segment::Literal(Vec::new()),
            children: Vec::new(),
            is_end: false,
            is_named: true,
        };
        let mut glob = Self { nodes: vec![root], ends_in_slash: pattern.ends_with('/') };
        for tokens in (Parser { letters: &letters, next: 0 }).sequence(0)? {
            let has_drive = cfg!(windows) && tokens.get(1) == Some(&Token::Letter(':'));
            if tokens.first() == Some(&SLASH) || has_drive {
                let message =
                    "Absolute glob patterns are not allowed. Pass the folder apart, and a pattern relative to it.";
                return Err(Error::denied(Reason::AbsoluteGlob, message));
            }
            let mut segments: Vec<&[Token]> =
                tokens.split(|token| *token == SLASH).filter(|name| !matches!(name, [] | [DOT])).collect();
            if segments.contains(&&[DOT, DOT][..]) {
                return Err(Error::denied(
                    Reason::ParentGlob,
                    "Glob patterns cannot reach into parent directories. Pass the folder apart.",
                ));
            }
            let folders: &[Token] = &[Token::Star, Token::Star];
            if is_filter && !tokens.split_last().is_some_and(|(_, rest)| rest.contains(&SLASH)) {
                segments.insert(0, folders);
            }
            segments.extend((is_filter && tokens.last() == Some(&SLASH)).then_some(folders));
            segments.dedup_by(|one, other| *one == folders && *other == folders);
            segments.extend((segments.last() == Some(&folders)).then_some(&folders[..1]));
            let last = segments.into_iter().try_fold(0, |parent, tokens| glob.child(parent, tokens))?;
            glob.nodes[last].is_end = true;
        }
        Ok(glob)
    }

    fn child(&mut self, parent: usize, tokens: &[Token]) -> Result<usize> {
        if let Some(&known) = self.nodes[parent].children.iter().find(|&&child| self.nodes[child].tokens == tokens) {
            return Ok(known);
        }
        let segment = compile(tokens)?;
        let is_named = self.nodes[parent].is_named && matches!(segment, Segment::Literal(_));
        let index = self.nodes.len();
        self.nodes.push(Node { tokens: tokens.to_vec(), segment, children: Vec::new(), is_end: false, is_named });
        self.nodes[parent].children.push(index);
        Ok(index)
    }

    /// The folder that every match lies in, and its node.
    pub fn literal_prefix(&self) -> (Vec<u8>, usize) {
        let (mut prefix, mut node) = (Vec::new(), 0);
        while let [only] = self.nodes[node].children[..]
            && let Node { segment: Segment::Literal(name), is_end: false, .. } = &self.nodes[only]
        {
            prefix.extend(name.iter().chain(b"/"));
            node = only;
        }
        (prefix, node)
    }
}

fn compile(tokens: &[Token]) -> Result<Segment> {
    let literal = |tokens: &[Token]| {
        let letters = tokens.iter().map(|token| if let Token::Letter(letter) = token { Some(*letter) } else { None });
        letters.collect::<Option<String>>().map(String::into_bytes)
    };
    let simple = match tokens {
        [Token::Star, Token::Star] => Some(Segment::Folders),
        [Token::Star, rest @ ..] => literal(rest).map(Segment::Suffix),
        _ => literal(tokens).map(Segment::Literal),
    };
    if let Some(simple) = simple {
        return Ok(simple);
    }
    let parts = tokens.iter().map(|token| match token {
        Token::Letter(letter) => escape(*letter),
        Token::Star => ".*".into(),
        Token::AnyLetter => ".".into(),
        Token::Class(class) => class.clone(),
    });
    let regex = RegexBuilder::new(&format!("^{}$", parts.collect::<String>()))
        .dot_matches_new_line(true)
        .size_limit(1 << 18)
        .build();
    regex
        .map(Segment::Other)
        .map_err(|_| Error::invalid(Reason::InvalidGlob, "A part of the glob is too long for a file name."))
}

fn escape(letter: char) -> String {
    regex::escape(letter.encode_utf8(&mut [0; 4]))
}

struct Parser<'a> {
    letters: &'a [char],
    next: usize,
}

impl Parser<'_> {
    /// Every spelling of what follows, up to the comma or brace that ends it.
    fn sequence(&mut self, depth: usize) -> Result<Vec<Vec<Token>>> {
        let mut spellings = vec![Vec::new()];
        while let Some(&letter) =
            self.letters.get(self.next).filter(|letter| depth == 0 || !matches!(letter, ',' | '}'))
        {
            let at = self.next;
            self.next += 1;
            let token = match letter {
                '{' => {
                    let choices = self.choices(at, depth + 1)?;
                    check_count(spellings.len() * choices.len(), at)?;
                    spellings = spellings
                        .iter()
                        .flat_map(|head| choices.iter().map(|tail| [&head[..], tail].concat()))
                        .collect();
                    continue;
                }
                '}' => return Err(fault("this } has no {", at)),
                '[' => self.class(at)?,
                '*' => Token::Star,
                '?' => Token::AnyLetter,
                '\\' => Token::Letter(self.take().ok_or_else(|| fault("nothing follows the backslash", at))?),
                letter => Token::Letter(letter),
            };
            spellings.iter_mut().for_each(|tokens| tokens.push(token.clone()));
        }
        Ok(spellings)
    }

    fn choices(&mut self, at: usize, depth: usize) -> Result<Vec<Vec<Token>>> {
        if depth > DEEPEST_BRACES {
            return Err(fault("the braces nest too deeply", at));
        }
        let mut choices = Vec::new();
        loop {
            choices.extend(self.sequence(depth)?);
            check_count(choices.len(), at)?;
            if self.take().ok_or_else(|| fault("this { is never closed", at))? == '}' {
                return Ok(choices);
            }
        }
    }

    fn class(&mut self, at: usize) -> Result<Token> {
        let is_negated = matches!(self.letters.get(self.next), Some('!' | '^'));
        self.next += usize::from(is_negated);
        let mut members = String::new();
        while members.is_empty() || self.letters.get(self.next) != Some(&']') {
            let first = self.member(at)?;
            members += &escape(first);
            if matches!(self.letters[self.next..], ['-', last, ..] if last != ']') {
                self.next += 1;
                let last = Some(self.member(at)?).filter(|&last| last >= first);
                members += &format!(
                    "-{}",
                    escape(last.ok_or_else(|| fault("this class has a range that runs backwards", at))?)
                );
            }
        }
        self.next += 1;
        Ok(Token::Class(format!("[{}{members}]", if is_negated { "^" } else { "" })))
    }

    fn member(&mut self, at: usize) -> Result<char> {
        let letter = self.take().and_then(|letter| if letter == '\\' { self.take() } else { Some(letter) });
        letter.ok_or_else(|| fault("this [ is never closed", at))
    }

    fn take(&mut self) -> Option<char> {
        self.letters.get(self.next).copied().inspect(|_| self.next += 1)
    }
}

fn check_count(alternatives: usize, at: usize) -> Result<()> {
    if alternatives <= MOST_ALTERNATIVES {
        Ok(())
    } else {
        Err(fault("the braces make more than 1,024 alternatives", at))
    }
}

fn fault(problem: &str, at: usize) -> Error {
    let message = format!("Invalid glob at position {at}: {problem}. A backslash makes a character literal.");
    Error::invalid(Reason::InvalidGlob, message).with("position", at)
}
