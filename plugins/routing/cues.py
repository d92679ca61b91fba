"""Words that hint at a task, in the languages most written in chats. A message's shape decides for the others."""

from collections.abc import Iterable

STEM = 6
"""Words are compared by so many first letters."""

_WORDS = {
    "code": """
        python javascript typescript golang regex sql bash docker kubernetes compile compiler debug refactor
        algorithm algoritmo api bug stacktrace segfault code código codice код скрипт
        代码 程序 函数 コード 関数 코드
    """,
    "math": """
        calculate equation integral derivative theorem matrix primes probability polynomial
        calcula calcule berechne gleichung ecuación équation equação уравнение вычисли теорема احسب معادلة
        计算 方程 积分 概率 定理 計算 確率 계산 방정식
    """,
    "analysis": """
        why explain compare analyse analyze evaluate tradeoffs strategy implications explica explique erkläre
        warum vergleiche pourquoi porqué analiza perché почему объясни сравни لماذا اشرح क्यों
        为什么 分析 比较 解释 なぜ 説明 比較 분석 설명
    """,
    "writing": """
        write draft compose poem story essay escribe écris schreibe scrivi escreva gedicht poema poème
        напиши стихотворение اكتب लिखो 写一 書いて 작성
    """,
    "rewrite": """
        summarise summary translate proofread rephrase shorten tldr traduce traduis traduci traduza übersetze
        resume résume zusammenfassung riassumi переведи перескажи ترجم لخص अनुवाद 翻译 总结 翻訳 要約 번역 요약
    """,
    "hard": """
        prove proof derive optimise design architecture rigorous deadlock concurrency invariant complexity
        diagnose demuestra démontre beweise dimostra entwirf diseña докажи оптимизируй أثبت
        证明 推导 优化 设计 証明 導出 設計 증명 최적화
    """,
}
_ALL = {word: kind for kind, words in _WORDS.items() for word in words.split()}
# These scripts put no space before a word's ending, or none at all, so their cues are looked for anywhere.
_UNSPACED = {word: kind for word, kind in _ALL.items() if word >= "\u3000"}
_STEMS = {word[:STEM]: kind for word, kind in _ALL.items() if word not in _UNSPACED}


def cues(text: str, words: Iterable[str]) -> list[str]:
    """The kind of each cue in a lower-case text."""
    found = [_STEMS[stem] for stem in _STEMS.keys() & {word[:STEM] for word in words}]
    return found if text.isascii() else found + [kind for word, kind in _UNSPACED.items() if word in text]
