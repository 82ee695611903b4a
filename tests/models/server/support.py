import math


def completion(text, top=None):
    tokens = [{"token": token, "logprob": math.log(p)} for token, p in (top or {}).items()]
    logprobs = top and {"content": [tokens[0] | {"top_logprobs": tokens}]}
    return 200, {"choices": [{"message": {"content": text}, "logprobs": logprobs}]}


def reply(text, tokens=(), finish="stop", **more):
    """`tokens` has, for each generated token, the probabilities there. The first is the one generated."""
    tops = [[{"token": t, "logprob": p and math.log(p)} for t, p in top.items()] for top in tokens]
    logprobs = {"content": [top[0] | {"top_logprobs": top} for top in tops]} if tops else None
    choice = {"message": {"content": text}, "logprobs": logprobs, "finish_reason": finish}
    return 200, {"choices": [choice], **more}


def certain(*tokens):
    return [{token: 1.0} for token in tokens]


def top(run):
    return run.to_pandas().top[0]


def warnings(run):
    return " ".join(run.to_dict()["warnings"])
