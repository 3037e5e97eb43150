"""A mutated file must give a result or an InputError. JAXWALK_FUZZ sets the number of cases per file."""

import os
import random
from functools import partial

import pytest

import jaxwalk as jw
from jaxwalk.io.read.files import InputLog
from jaxwalk.io.read.lists.people import read_fluency_lists
from jaxwalk.io.read.lists.schemes import read_scheme
from jaxwalk.io.read.options import ListReadOptions, ReadOptions, SchemeReadOptions
from jaxwalk.io.read.tables.states import read_states, read_values


def wrap_reader(reader, *arguments):
    return lambda path: InputLog().read_source("input", reader, path, *arguments)


read_lists = wrap_reader(read_fluency_lists, ReadOptions(), ListReadOptions(), None)
read_sequences = partial(jw.read_network, format="sequences")
CHAIN = jw.Chain([[0, 1], [1, 0]], ["a", "b"])
SAMPLES = {
    "edges.csv": ("source,target,weight\na,b,1.5\nb,c,2\nc,a,1\n", jw.read_network),
    "edges.txt": ("# Nodes: 3 Edges: 3\n0 1\n1 2\n2 0\n", jw.read_network),
    "matrix.csv": (";a;b;c\na;0;1,5;1\nb;1;0;1\nc;1;1;0\n", jw.read_network),
    "bare.txt": ("0 0.5 0.5\n0.1 0 0.9\n1 0 0\n", jw.read_network),
    "usf.txt": ("<PRE>\nCUE, TARGET, NORMED?, #G, #P\nA, B, YES, 9, 1\nB, A, YES, 9, 2\n</PRE>\n", jw.read_network),
    "swow.csv": ('cue\tresponse\tR1\tN\na\tb\t1\t9\nb\t"a\t1\t9\nb\ta\t2\t9\n', jw.read_network),
    "graph.net": ('*Vertices 2\n1 "a"\n2 "b"\n*Arcs\n1 2 3\n*Edgeslist\n1 2\n*Matrix\n0 1\n1 0\n', jw.read_network),
    "graph.mtx": ("%%MatrixMarket matrix coordinate real general\n2 2 2\n1 2 1.5\n2 1 1\n", jw.read_network),
    "scheme.csv": ("category,word\nx,a\ny,b\n", wrap_reader(read_scheme, SchemeReadOptions(), CHAIN)),
    "targets.txt": ("word\na\nb\n", wrap_reader(read_states, ReadOptions(), CHAIN)),
    "weights.csv": ("state,weight\na,1\nb,2\n", wrap_reader(read_values, ReadOptions(), True)),
    "lists.csv": (
        "id,listnum,category,item,RTstart\n1,0,x,a,1\n1,0,x,b,3\n2,0,x,a,2\n",
        lambda path: read_lists(path).remove_repeats().compute_measures(None, "fluid"),
    ),
    "wide.csv": ("id,item1,item2,rt1,rt2\n1,a,b,2,1\n2,b,NA,3,\n", read_lists),
    "ordered.csv": ("id,position,item,x\n1,2,a,1\n1,1,b,1\nTotal,,2,\n", read_lists),
    "margins.csv": ("Title,2024\n,a,b,All\na,1,3,4\nb,2,2,4\nAll,3,5,8\n", jw.read_network),
    "probabilities.csv": ("to_state,from_state,prob,id\nb,a,0.5,1\nc,a,0.5,2\na,b,1,3\n", jw.read_network),
    "out.konect": ("% bip positive\n% 2 2 2\n1 1 2 99\n2 1 1 99\n", jw.read_network),
    "snafu.csv": ("subj,item1,item2,edge,\nA,a,b,1,\nA,a,c,0,\n", jw.read_network),
    "dicts.txt": ("a b {'weight': 2, 'c': 'x'}\nb a {}\n", jw.read_network),
    "log.csv": ("id,date,state,n\n1,31-01-2022,a,1\n1,01-02-2022,b,2\n1,02-02-2022,a,3\n", read_sequences),
    "steps.csv": ("id,t1,t2,t3,count\n1,a,b,c,2\n2,b,a,,1\n", read_sequences),
    "paths.csv": ("id,path\n1,a > b > c\n2,b > a\n", read_sequences),
    "successors.csv": ("a;b;c\nb\nc;a\n", partial(jw.read_network, format="adjacency")),
    "graph.gml": ("graph [\n node [ id 0 ]\n edge [ source 0 target 0 value 2 ]\n]\n", jw.read_network),
}
FRAGMENTS = [*',;\t "\n\r#*%.-e019|\0', "", "", "", "é", "nan", "1e999", "\n\n", '""', "source", "weight", "\ufeff"]


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.slow
def test_readers_raise_only_input_error_on_mutated_file(write, name):
    (original, read), rng, rejected_count = SAMPLES[name], random.Random(name), 0
    read(write(name, original))
    for _ in range(int(os.environ.get("JAXWALK_FUZZ", "40"))):
        text = original
        for _ in range(rng.randint(1, 5)):
            start = rng.randrange(len(text) + 1)
            text = text[:start] + rng.choice(FRAGMENTS) + text[start + rng.choice([0, 0, 1, 1, 2, 6, 99]) :]
        try:
            read(write(name, text))
        except jw.InputError as error:
            assert name in str(error)
            rejected_count += 1
        except Exception as error:
            raise AssertionError(f"{text!r}: {error!r}") from error
    assert rejected_count
