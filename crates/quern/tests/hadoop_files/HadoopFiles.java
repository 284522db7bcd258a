import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.io.*;
import org.apache.hadoop.io.SequenceFile.CompressionType;
import org.apache.hadoop.io.SequenceFile.Writer;
import org.apache.hadoop.io.compress.*;
import org.apache.hadoop.util.ReflectionUtils;

/**
 * `write FILES SHOWN` makes fixtures in the directory FILES. `read FILES SHOWN` reads all that is
 * there. Both put in SHOWN, under each file's name, its records as a text output would have them.
 */
public class HadoopFiles {
    static final Configuration conf = new Configuration();
    /** ZStandardCodec needs Hadoop's native library. */
    static final String[] CODECS = {"Default", "Deflate", "Gzip", "BZip2", "Snappy", "Lz4"};
    static File files;

    public static void main(String[] arguments) throws IOException {
        // Writes no .crc files.
        conf.setClass("fs.file.impl", RawLocalFileSystem.class, FileSystem.class);
        conf.setInt("io.seqfile.compress.blocksize", 3000);
        files = new File(arguments[1]);
        if (arguments[0].equals("write")) {
            writeFixtures();
        }
        for (String name : files.list()) {
            Files.writeString(new File(arguments[2], name).toPath(), show(name));
        }
    }

    static void writeFixtures() throws IOException {
        byte[] noise = new byte[300_000];
        new Random(1).nextBytes(noise);
        writePairs("pairs-plain", CompressionType.NONE, null);
        for (String name : CODECS) {
            CompressionCodec codec = new CompressionCodecFactory(conf).getCodecByName(name);
            for (CompressionType type : List.of(CompressionType.RECORD, CompressionType.BLOCK)) {
                String suffix = "-" + name + "-" + type;
                writePairs("pairs" + suffix, type, codec);
                try (Writer keys = open("keys" + suffix + ".seq", Text.class, NullWritable.class, type, codec);
                        Writer large = open("large" + suffix + ".seq", NullWritable.class, BytesWritable.class, type, codec)) {
                    for (int length : new int[] {noise.length, 0, 5}) {
                        keys.append(new Text("k" + length), NullWritable.get());
                        large.append(NullWritable.get(), new BytesWritable(noise, length));
                    }
                }
            }
            writeText("empty" + codec.getDefaultExtension(), codec, "", 0);
            writeText("lines" + codec.getDefaultExtension(), codec, "a short lin\u00e9\n", 30_000);
            writeText("one-write" + codec.getDefaultExtension(), codec, "a short lin\u00e9\n".repeat(30_000), 1);
        }
        writeEveryClass();
        open("empty.seq", Text.class, VLongWritable.class, CompressionType.NONE, null).close();
        try (Writer writer = open("opaque", Text.class, MD5Hash.class, CompressionType.NONE, null)) {
            writer.append(new Text("a"), MD5Hash.digest("a"));
        }
    }

    /** Ends with a sync mark, as a file does that has been flushed. */
    static void writePairs(String name, CompressionType type, CompressionCodec codec) throws IOException {
        try (Writer writer = open(name + ".seq", Text.class, LongWritable.class, type, codec)) {
            for (long number = 0; number < 300; number++) {
                writer.append(new Text("k\u00e9" + number), new LongWritable(number * number));
                if (number % 100 == 99) {
                    writer.sync();
                }
            }
        }
    }

    static void writeEveryClass() throws IOException {
        List<Writable[]> rows = new ArrayList<>();
        long[] integers = {0, -1, 127, 128, -112, -113, 1 << 20, Integer.MIN_VALUE, Long.MIN_VALUE, Long.MAX_VALUE};
        double[] reals = {0, -0.0, 0.001, 9.5e-4, 9999999, 1e7, -1.25e300, 0.1, Double.NaN, Double.POSITIVE_INFINITY};
        for (int at = 0; at < integers.length; at++) {
            long n = integers[at];
            rows.add(new Writable[] {
                NullWritable.get(), new BooleanWritable(n > 0), new ByteWritable((byte) n),
                new ShortWritable((short) n), new IntWritable((int) n), new LongWritable(n),
                new VIntWritable((int) n), new VLongWritable(n), new FloatWritable((float) reals[at]),
                new DoubleWritable(reals[at]), new Text("\u65e5".repeat(at * 10)),
                new BytesWritable(Long.toString(n).getBytes(UTF_8)),
            });
        }
        Writable[] first = rows.get(0);
        for (int key = 0; key < first.length; key++) {
            int value = (key + 1) % first.length;
            String name = "class-" + first[key].getClass().getSimpleName();
            try (Writer writer = open(name, first[key].getClass(), first[value].getClass(), CompressionType.NONE, null)) {
                for (Writable[] row : rows) {
                    writer.append(row[key], row[value]);
                }
            }
        }
    }

    static Writer open(String name, Class<?> key, Class<?> value, CompressionType type, CompressionCodec codec)
            throws IOException {
        SequenceFile.Metadata metadata = new SequenceFile.Metadata();
        metadata.set(new Text("padding"), new Text("x".repeat(5000)));
        return SequenceFile.createWriter(conf, Writer.file(path(name)), Writer.keyClass(key),
                Writer.valueClass(value), Writer.compression(type, codec), Writer.metadata(metadata));
    }

    static void writeText(String name, CompressionCodec codec, String text, int times) throws IOException {
        try (OutputStream out = codec.createOutputStream(Files.newOutputStream(new File(files, name).toPath()))) {
            for (int time = 0; time < times; time++) {
                out.write(text.getBytes(UTF_8));
            }
        }
    }

    /** The first line says how the file is stored. */
    static String show(String name) throws IOException {
        File file = new File(files, name);
        CompressionCodec codec = new CompressionCodecFactory(conf).getCodec(path(name));
        if (codec != null) {
            try (InputStream in = codec.createInputStream(Files.newInputStream(file.toPath()))) {
                return "text\n" + new String(in.readAllBytes(), UTF_8);
            }
        }
        try (SequenceFile.Reader reader = new SequenceFile.Reader(conf, SequenceFile.Reader.file(path(name)))) {
            StringBuilder shown = new StringBuilder(reader.getKeyClass().getSimpleName());
            shown.append(" " + reader.getValueClass().getSimpleName() + " " + reader.getCompressionType());
            shown.append(reader.isCompressed() ? " " + reader.getCompressionCodec().getClass().getSimpleName() : "");
            shown.append('\n');
            // Hadoop reads records twice if a split starts inside the header.
            long step = Math.max(file.length() / 5, reader.getPosition() + 1);
            for (long start = 0; start < file.length(); start += step) {
                showSplit(name, start, start + step, shown);
            }
            return shown.toString();
        }
    }

    /** The records that a map task gets for this range. */
    static void showSplit(String name, long start, long end, StringBuilder shown) throws IOException {
        try (SequenceFile.Reader reader = new SequenceFile.Reader(conf, SequenceFile.Reader.file(path(name)))) {
            Writable key = instanceOf(reader.getKeyClass());
            Writable value = instanceOf(reader.getValueClass());
            boolean hasKey = key != NullWritable.get();
            boolean hasValue = value != NullWritable.get();
            if (start > 0) {
                reader.sync(start);
            }
            for (long at = reader.getPosition(); reader.next(key, value); at = reader.getPosition()) {
                if (at >= end && reader.syncSeen()) {
                    return;
                }
                shown.append(hasKey ? key : "").append(hasKey && hasValue ? "\t" : "");
                shown.append(hasValue ? value : "").append('\n');
            }
        }
    }

    static Writable instanceOf(Class<?> type) {
        return type == NullWritable.class ? NullWritable.get() : (Writable) ReflectionUtils.newInstance(type, conf);
    }

    static Path path(String name) {
        return new Path(new File(files, name).toURI());
    }
}
