import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.*;
import org.apache.hadoop.hbase.filter.FilterList;
import org.apache.hadoop.hbase.filter.FirstKeyOnlyFilter;
import org.apache.hadoop.hbase.filter.KeyOnlyFilter;
import org.apache.hadoop.hbase.util.Bytes;

/**
 * HbasePeer recreate | settle | load FILE | unload FOLDER | count: works on the table `orders`.
 *
 * <p>The last three print their rows, then their seconds and processor time, both without start-up.
 * No field of the input needs quotes, and an empty one makes no cell.
 */
public class HbasePeer {
  static final TableName TABLE = TableName.valueOf("orders");
  static final byte[] FAMILY = Bytes.toBytes("cf");
  // In the order in which a row's cells arrive.
  static final String[] QUALIFIERS = {"amount", "customer", "note", "placed", "status"};
  // Eight regions of about one size, for the decimal numbers below two million.
  static final String[] SPLITS = {"1225", "145", "1675", "19", "35", "57", "78"};

  final Connection hbase;
  final Admin admin;

  HbasePeer(Connection hbase) throws IOException {
    this.hbase = hbase;
    this.admin = hbase.getAdmin();
  }

  void recreate() throws IOException {
    if (admin.tableExists(TABLE)) {
      admin.disableTable(TABLE);
      admin.deleteTable(TABLE);
    }
    var table = TableDescriptorBuilder.newBuilder(TABLE).setColumnFamily(ColumnFamilyDescriptorBuilder.of(FAMILY));
    admin.createTable(table.build(), Bytes.toByteArrays(SPLITS));
  }

  void settle() throws IOException, InterruptedException {
    admin.flush(TABLE);
    while (admin.getCompactionState(TABLE) != CompactionState.NONE) Thread.sleep(200);
  }

  /** Loads one line in every `step`. */
  long load(Path file, int first, int step) throws IOException {
    var buffering = new BufferedMutatorParams(TABLE).writeBufferSize(4 << 20);
    try (var reader = Files.newBufferedReader(file); var mutator = hbase.getBufferedMutator(buffering)) {
      byte[][] header = Bytes.toByteArrays(reader.readLine().split(","));
      long rows = 0;
      String line;
      for (long index = 0; (line = reader.readLine()) != null; index++) {
        if (index % step != first) continue;
        String[] fields = line.split(",");
        var put = new Put(fields[0].getBytes(UTF_8));
        for (int column = 1; column < fields.length; column++) {
          if (!fields[column].isEmpty()) put.addColumn(FAMILY, header[column], fields[column].getBytes(UTF_8));
        }
        mutator.mutate(put);
        rows++;
      }
      return rows;
    }
  }

  static Scan scanOf(RegionInfo region) {
    return new Scan().withStartRow(region.getStartKey()).withStopRow(region.getEndKey()).setCacheBlocks(false);
  }

  long unload(RegionInfo region, Path folder) throws IOException {
    byte[][] qualifiers = Bytes.toByteArrays(QUALIFIERS);
    var file = Files.newOutputStream(folder.resolve(region.getEncodedName() + ".csv"));
    try (var csv = new BufferedOutputStream(file, 1 << 16); var scanner = hbase.getTable(TABLE).getScanner(scanOf(region))) {
      csv.write(("id," + String.join(",", QUALIFIERS) + "\n").getBytes(UTF_8));
      long rows = 0;
      for (Result result; (result = scanner.next()) != null; rows++) {
        csv.write(result.getRow());
        Cell[] cells = result.rawCells();
        int next = 0;
        for (byte[] qualifier : qualifiers) {
          csv.write(',');
          if (next < cells.length && CellUtil.matchingQualifier(cells[next], qualifier)) {
            Cell cell = cells[next++];
            csv.write(cell.getValueArray(), cell.getValueOffset(), cell.getValueLength());
          }
        }
        if (next < cells.length) throw new IOException("a cell of no column: " + cells[next]);
        csv.write('\n');
      }
      return rows;
    }
  }

  long count(RegionInfo region) throws IOException {
    Scan keys = scanOf(region).setFilter(new FilterList(new FirstKeyOnlyFilter(), new KeyOnlyFilter()));
    try (var scanner = hbase.getTable(TABLE).getScanner(keys)) {
      long rows = 0;
      while (scanner.next() != null) rows++;
      return rows;
    }
  }

  List<Callable<Long>> tasks(String[] arguments) throws IOException {
    var tasks = new ArrayList<Callable<Long>>();
    List<RegionInfo> regions = admin.getRegions(TABLE);
    int cores = Runtime.getRuntime().availableProcessors();
    switch (arguments[0]) {
      case "load" -> {
        for (int core = 0; core < cores; core++) {
          int first = core;
          tasks.add(() -> load(Path.of(arguments[1]), first, cores));
        }
      }
      case "unload" -> regions.forEach(region -> tasks.add(() -> unload(region, Path.of(arguments[1]))));
      case "count" -> regions.forEach(region -> tasks.add(() -> count(region)));
      default -> throw new IllegalArgumentException("no such job: " + arguments[0]);
    }
    return tasks;
  }

  static long processorNanos() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
  }

  static void time(List<Callable<Long>> tasks) throws Exception {
    var threads = Executors.newFixedThreadPool(tasks.size());
    try {
      long processor = processorNanos(), started = System.nanoTime(), rows = 0;
      for (var task : threads.invokeAll(tasks)) rows += task.get();
      System.out.println(rows + " " + (System.nanoTime() - started) / 1e9 + " " + (processorNanos() - processor) / 1e9);
    } finally {
      threads.shutdown();
    }
  }

  public static void main(String[] arguments) throws Exception {
    try (var hbase = ConnectionFactory.createConnection()) {
      var peer = new HbasePeer(hbase);
      switch (arguments[0]) {
        case "recreate" -> peer.recreate();
        case "settle" -> peer.settle();
        default -> time(peer.tasks(arguments));
      }
    }
  }
}
