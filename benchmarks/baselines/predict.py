"""The class number of one 10 s clip, with Keras and librosa: python predict.py MODEL CLIP."""

import sys

import keras
import librosa
import numpy as np

if __name__ == "__main__":
    model = keras.models.load_model(sys.argv[1], compile=False)
    waveform, rate = librosa.load(sys.argv[2], sr=None, mono=False)
    power = librosa.feature.melspectrogram(y=waveform, sr=rate, hop_length=1024, window="hamming")
    print(model.predict(np.log(power + 1e-8).transpose(1, 2, 0)[None], verbose=0).argmax())
