"""Tables as people write them, with what the command must change marked as in `support.before`."""

HEAD = r"« & Strict Coherence ($\Delta$) & Lenient Coherence ($\Delta$)»"
BERT = "« & 40.0 (-40.0) & 78.3 (-1.7)»"
ROBERTA = "« & 70.0 (-20.0) & 90.0 (0.0)»"
DASHES = "« & -- & --»"


def _latex(text):
    for name, cells in {"<head>": HEAD, "<bert>": BERT, "<roberta>": ROBERTA, "<->": DASHES}.items():
        text = text.replace(name, cells)
    return text


LATEX = {
    "booktabs": r"""
\begin{tabular}{lr«rr»r}
  \toprule
  Model   & Accuracy (\%)« & Strict Coherence ($\Delta$; \%) & Lenient Coherence ($\Delta$; \%)» & F1 \\
  \midrule
  Majority       & 57.8<-> & 36.6 \\
  BERT           & 80.0<bert> & 79.1 \\ \addlinespace[2pt]
  RoBERTa        & 90.0<roberta> & 88.0 \\
  RoBERTa + MNLI & 78.5<-> & 77.0 \\
  \bottomrule
\end{tabular}""",
    "hline and bars": r"""
\begin{tabular}{|l|c«|c|c»|p{2cm}|}\hline
\textbf{Model} & \textbf{Acc.}« & \textbf{\boldmath Strict Coherence ($\Delta$)} & \textbf{\boldmath Lenient Coherence ($\Delta$)}» & \textbf{Notes} \\ \hline\hline
BERT & 80.0<bert> & Q\&A, 5\% held out \\ \hline
RoBERTa & \textbf{90.0}<roberta> & {a \& b} \\ \hline
\end{tabular}""",  # noqa: E501
    "repetition": r"""
\begin{tabular}{@{}l*{«3→5»}{c}@{}}
Model & P & Acc<head> & R \\
BERT & 1.0 & 80.0<bert> & 2.0 \\[2pt]
RoBERTa & 1.0 & 90.0<roberta> & 2.0
\end{tabular}""",
    "repetition of two": r"""
\begin{tabular}{l«*{2}{→»|c«cc»r«}→*{1}{|cr}»}
Model & Acc<head> & F1 & P & R \\*
BERT & 80.0<bert> & 1.0 & 2.0 & 3.0 \tabularnewline
RoBERTa & 90.0<roberta> & 1.0 & 2.0 & 3.0 \\
\end{tabular}""",
    "tabular*": r"""
\begin{tabular*}{\textwidth}[t]{@{\extracolsep{\fill}} l r« r r» }
Model & Accuracy<head> \\ \hline
\textit{BERT}$^\dagger$ & $80.0$« & $40.0$ ($-40.0$) & $78.3$ ($-1.7$)» \\
\textbf{RoBERTa}~\cite{liu} & $90.0_{\pm 0.3}$« & $70.0$ ($-20.0$) & $90.0$ ($0.0$)» \\
\end{tabular*}""",
    "tabularx": r"""
\begin{tabularx}{\linewidth}{X>{\centering\arraybackslash}p{1.5cm}<{\relax}«cc»}
Model & Accuracy<head> \\
\href{https://example.org/a\%20b}{BERT} & 80.0<bert> \\
\rowcolor{gray} \ours{} \citep[p.~3]{liu} & \cellcolor{white}90.0<roberta> \\
\end{tabularx}""",
    "two header rows": r"""
\begin{tabular}{lc«cc»ccc}
\toprule
\multirow{2}{*}{Model} & \multicolumn{«2→4»}{c}{CE} & \multicolumn{2}{c}{ART} \\
\cmidrule(lr){2-«3→5»} \cmidrule[1pt](l){«4→6»-«5→7»}
 & Acc<head> & F1 & Acc & F1 \\
\midrule
\multicolumn{«5→7»}{l}{\emph{Fine-tuned}} \\
BERT & 80.0<bert> & 1.0 & 66.7 & 1.0 \\
RoBERTa & 90.0<roberta> & 1.0 & \multicolumn{2}{c}{n/a} \\
Human & \multicolumn{«4→6»}{c}{not measured} \\
\bottomrule
\end{tabular}""",
    "accuracy over dev and test": r"""
\begin{tabular}{lcc«cc»c}
 & \multicolumn{2}{c}{Accuracy}« & &» & \\ \cline{2-3}
Model & Dev & Test<head> & Size \\ \hline
BERT & 81.0 & 80.0<bert> & 110M \\
RoBERTa & 91.0 & 90.0<roberta> & 355M \\
\end{tabular}""",
    "multirow": r"""
\begin{tabular}{ll|c«cc»}
\multirow{2}{*}{Size} & \multirow{2}*{Model} & \multirow{2}{*}{Accuracy}« & \multirow{2}{*}{Strict Coherence ($\Delta$)} & \multirow{2}{*}{Lenient Coherence ($\Delta$)}» \\
 & &« & &» \\ \hline
\multirow{2}{*}{Base} & BERT & 80.0<bert> \\ \cline{2-«3→5»}
 & DeBERTa & ---« & --- & ---» \\ \hhline{==|=«==»}
Large & RoBERTa & 90.0<roberta> \\
\end{tabular}""",  # noqa: E501
    "comments": r"""
% \begin{tabular}{ll} an old & table \\
\begin{tabular}{l % the model
                c«cc»} % the score
Model & \begin{tabular}[c]{@{}c@{}}Test\\ accuracy\end{tabular}<head> \\ % & F1 \\
% BERT & 11.1 \\
BERT & 80.0\%« & 40.0\% (-40.0) & 78.3\% (-1.7)» % rerun & check
  \\
RoBERTa
  & 90.0\%\ « & 70.0\% (-20.0) & 90.0\% (0.0)»\\%
\end{tabular}""",
    "no accuracy column": r"""
\begin{tabular}{lcc«cc»}
 & \multicolumn{2}{c}{Scores}« & &» \\ \cmidrule{2-3}
Model & Size & F1« & Strict Coherence & Lenient Coherence» \\ \midrule
\textit{Baselines} & &« & &» \\
BERT & 110 & .791« & .400 & .783» \\
\\
RoBERTa & 355 & .880« & .700 & .900» \\
\end{tabular}""",
    "longtable": r"""
\begin{longtable}{lc«cc»}
\caption{Results}\label{tab:long} \\
Model & Accuracy<head> \\ \hline \endfirsthead
Model & Accuracy<head> \\ \hline \endhead
BERT & 80,0« & 40,0 (-40,0) & 78,3 (-1,7)» \\
RoBERTa & 90{,}0« & 70,0 (-20,0) & 90,0 (0,0)» \\
\end{longtable}""",
}
PREAMBLE = r"""\documentclass{article}
\usepackage[table]{xcolor}
\usepackage{booktabs,tabularx,multirow,longtable,hhline,natbib}
\newcommand{\ours}{\textsc{RoBERTa}}
\providecommand{\href}[2]{#2}
\begin{document}
"""
LATEX = {name: f"{PREAMBLE}{_latex(text)}\n\\end{{document}}\n" for name, text in LATEX.items()}

MARKDOWN = {
    "aligned": """\
# Results

| Model   | Accuracy «| Strict Coherence (Δ) | Lenient Coherence (Δ) »| F1   |
|:--------|---------:«|---------------------:|----------------------:»|:----:|
| BERT    |     80.0 «|         40.0 (-40.0) |           78.3 (-1.7) »| 79.1 |
| RoBERTa |     90.0 «|         70.0 (-20.0) |            90.0 (0.0) »| 88.0 |
| Human   |     95.0 «|                    - |                     - »| 94.0 |

More text | with a pipe.
""",
    "links, bold and escaped pipes": """\
| Model | Notes | **Acc** «| **Strict Coherence (Δ)** | **Lenient Coherence (Δ)** »|
| --- | --- | :-: «| :-: | :-: »|
| [BERT](https://example.org/bert)<sup>1</sup> | `a \\| b` | 0.80 «| 0.40 (-0.40) | 0.78 (-0.02) »|
| **RoBERTa** (Liu et al., 2019) | x \\| y | **0.90** «| 0.70 (-0.20) | 0.90 (0.00) »|
""",
    "no outer pipes": """\
Model | Accuracy« | Strict Coherence (Δ) | Lenient Coherence (Δ)»
--- | ---« | --- | ---»
`BERT` | 80%« | 40% (-40) | 78% (-2)»
RoBERTa | 90%« | 70% (-20) | 90% (0)»""",
    "compact, quoted, with a short row": """\
```
|Model|Accuracy|
|-|-|
|BERT|1.0|
|RoBERTa|1.0|
```

> |Model|Size|Accuracy«|Strict Coherence (Δ)|Lenient Coherence (Δ)»|
> |-|-|-«|-|-»|
> |BERT|110M|80.0«|40.0 (-40.0)|78.3 (-1.7)»|
> |RoBERTa|355M«||70.0|90.0»|
""",
}

DELIMITED = {
    "plain.csv": """\
model,accuracy«,Strict Coherence,Lenient Coherence»,notes
BERT,0.8«,0.400 (-0.400),0.783 (-0.017)»,"two
lines, and ""quotes""\"
RoBERTa,0.9«,0.700 (-0.200),0.900 (0.000)»,
Human,0.955«,-,-»,
""",
    "german.csv": """\
\ufeffsep=;
Tabelle 1, Ergebnisse;;
;;
Modell;Accuracy«;Strict Coherence;Lenient Coherence»;F1
BERT;80,0«;40,0 (-40,0);78,3 (-1,7)»;79,1
;«;;»;

RoBERTa;90«;70,0 (-20,0);90,0 (0,0)»;88,0
""",
    "quoted.csv": """\
Table 2, accuracy on CE
"Model","Accuracy"«,"Strict Coherence","Lenient Coherence"»
"BERT","80,0"«,"40,0 (-40,0)","78,3 (-1,7)"»
"RoBERTa","90,0"«,"70,0 (-20,0)","90,0 (0,0)"»""",
    "grouped.csv": """\
,CE«,,»,ART
Model,Acc«,Strict Coherence,Lenient Coherence»,Acc
BERT,80.0«,40.0 (-40.0),78.3 (-1.7)»,66.7
RoBERTa,90.0«,70.0 (-20.0),90.0 (0.0)»,87.8
""",
    "pandas.tsv": """\
\tModel\tNotes\ttest_acc«\tStrict Coherence\tLenient Coherence»
0\tBERT\ta; b, c\t80.00«\t40.00 (-40.00)\t78.33 (-1.67)»
1\tRoBERTa\t5" disk\t90.00«\t70.00 (-20.00)\t90.00 (0.00)»
""",
}

EVERY = (
    {f"{name}.tex": text for name, text in LATEX.items()}
    | {f"{name}.md": text for name, text in MARKDOWN.items()}
    | DELIMITED
)
VARIED = [
    "hline and bars.tex",
    "two header rows.tex",
    "multirow.tex",
    "comments.tex",
    "longtable.tex",
    "aligned.md",
    "no outer pipes.md",
    "german.csv",
    "quoted.csv",
]
